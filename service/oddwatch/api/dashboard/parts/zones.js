// Zones in which nothing alerts, drawn over the picture with a pointer or the keyboard.

import { button, clamp, fill, h, percent, pointIn, svg } from "../dom.js";

const DRAG = 0.02;
const KEY_STEP = 0.025;
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const apart = ([x0, y0], [x1, y1]) => Math.hypot(x1 - x0, y1 - y0) > DRAG;
const rectangle = ([x0, y0], [x1, y1]) => [
  [x0, y0],
  [x1, y0],
  [x1, y1],
  [x0, y1],
];
const placed = ([x, y]) => ({ style: { left: percent(x), top: percent(y) } });

/** `save(changes)` stores camera settings, and is null where they can't be changed. */
export function zoneEditor(save) {
  const shapes = svg("svg", { class: "layer", viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" });
  const pins = h("div.layer", { "aria-hidden": "true" });
  const keys = "Zone drawing. Arrow keys move, Space adds a corner, Enter finishes, Escape cancels.";
  const layer = h(
    "div.layer.zones",
    save ? { tabindex: 0, role: "application", "aria-label": keys } : {},
    shapes,
    pins,
  );
  const finisher = button("Finish zone", finish, ".primary");
  const removers = h("div.row");
  const blank = h("input", { type: "checkbox", disabled: !save, onchange: () => save({ blank_zones: blank.checked }) });
  let [zones, draft, cursor, pressed] = [[], [], [0.5, 0.5], null];

  function draw() {
    const dragging = pressed && !draft.length && apart(pressed, cursor);
    const sketch = dragging ? rectangle(pressed, cursor) : draft.length ? [...draft, cursor] : [];
    fill(
      shapes,
      [...zones, sketch].map((corners) => svg("polygon", { points: corners.join(" ") })),
    );
    const numbers = zones.map((corners, index) => h("span.pin.numbered", placed(corners[0]), index + 1));
    fill(
      pins,
      numbers,
      draft.map((corner) => h("span.pin", placed(corner))),
      h("span.pin.cursor", placed(cursor)),
    );
    finisher.disabled = draft.length < 3;
  }

  function finish() {
    if (draft.length < 3) return;
    const zone = draft.map((corner) => corner.map((value) => Number(value.toFixed(4))));
    draft = [];
    draw();
    save({ ignored_zones: [...zones, zone] });
  }

  /** Coming back to the first or the last corner, as a double click does, closes the shape. */
  function addCorner() {
    if (draft.length && !(apart(cursor, draft[0]) && apart(cursor, draft.at(-1)))) finish();
    else draft.push(cursor);
  }

  if (save) {
    layer.onpointerdown = (pointer) => {
      pressed = cursor = pointIn(layer, pointer);
      layer.setPointerCapture(pointer.pointerId);
    };
    layer.onpointermove = (pointer) => {
      cursor = pointIn(layer, pointer);
      draw();
    };
    layer.onpointerup = () => {
      if (pressed && !draft.length && apart(pressed, cursor)) {
        draft = rectangle(pressed, cursor);
        finish();
      } else addCorner();
    };
    layer.onlostpointercapture = () => {
      pressed = null;
      draw();
    };
    layer.onkeydown = (press) => {
      if (press.key in MOVES) cursor = cursor.map((value, axis) => clamp(value + KEY_STEP * MOVES[press.key][axis]));
      else if (press.key === " ") addCorner();
      else if (press.key === "Enter") finish();
      else if (press.key === "Escape") draft = [];
      else return;
      press.preventDefault();
      draw();
    };
  }

  function update(camera) {
    blank.checked = camera.blank_zones;
    if (JSON.stringify(camera.ignored_zones) !== JSON.stringify(zones)) {
      zones = camera.ignored_zones;
      const without = (index) => () => save({ ignored_zones: zones.toSpliced(index, 1) });
      fill(removers, save && zones.map((_, index) => button(`Remove zone ${index + 1}`, without(index))));
    }
    draw();
  }

  const how = " Drag a rectangle on the picture, or click its corners. By keyboard: arrows, Space and Enter.";
  const legend = h(
    "div.stack.tight",
    {},
    h("p", {}, "Nothing alerts inside a zone, such as a road or a waving tree.", save && how),
    save && h("div.row", {}, finisher, removers),
    h("label.check", {}, blank, "Also black them out in pictures and clips"),
  );
  return { layer, legend, update };
}
