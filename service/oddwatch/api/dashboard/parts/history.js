// A camera's past scores and events, on a timeline that zooms.

import { every, get, path, withQuery } from "../api.js";
import { button, choices, clamp, h, percent, pointIn } from "../dom.js";
import { moment, reasonOf } from "../words.js";
import { Timeline } from "./timeline.js";

const SPANS = [
  [600, "10 min"],
  [3600, "Hour"],
  [86_400, "Day"],
  [604_800, "Week"],
];
const [LEAST_SPAN_S, MOST_SPAN_S] = [30, 14 * 86_400];
const POINTS = 600;
const MOST_MARKS = 1000;
const LEAST_DRAG = 0.02;
const REFRESH_MS = 5000;

const now = () => Date.now() / 1000;
const iso = (seconds) => new Date(seconds * 1000).toISOString();
const seconds = (text) => Date.parse(text) / 1000;

function label(at, tickS) {
  const clock = { hour: "numeric", minute: "2-digit", second: tickS < 60 ? "2-digit" : undefined };
  return new Date(at * 1000).toLocaleString([], tickS >= 86_400 ? { month: "short", day: "numeric" } : clock);
}

export function historyCard(name, signal) {
  const timeline = new Timeline();
  const spans = choices("Time span", SPANS, (spanS) => look(Infinity, spanS));
  const selection = h("div.selection", { hidden: true });
  const hint = h("p.hint");
  let view = { end: Infinity, spanS: SPANS[0][0] }; // An end of Infinity follows the present.
  let drawnAt = 0;
  const endOf = () => Math.min(view.end, now());

  async function draw() {
    const [asked, end] = [view, endOf()];
    const range = { since: iso(end - view.spanS), until: iso(end) };
    const [history, page] = await Promise.all([
      get(withQuery(path`/cameras/${name}/history`, { ...range, points: POINTS }), signal),
      get(withQuery("/events", { ...range, camera: name, limit: MOST_MARKS }), signal),
    ]);
    if (asked !== view) return;
    drawnAt = now();
    const marks = page.events.map((event) => ({
      start: seconds(event.started_at),
      end: event.ended_at ? seconds(event.ended_at) : end,
      label: `${reasonOf(event)}, ${moment(event.started_at)}`,
      muted: event.kind !== "anomaly" || event.verdict === "normal",
      href: `#/events/${event.id}`,
    }));
    const points = history.peaks.map(({ at, score }) => [seconds(at), score]);
    const origin = new Date().getTimezoneOffset() * 60;
    timeline.draw({ start: end - view.spanS, end, stepS: history.step_s, points, marks, label, origin });
    hint.textContent = page.next
      ? `Only the latest ${MOST_MARKS} events are marked. Drag across a stretch to zoom in.`
      : `${points.length ? "" : "No scores in this stretch. "}Drag across a stretch to zoom in. Each mark opens its event.`;
  }

  function look(end, spanS) {
    view = { end: end >= now() - 1 ? Infinity : end, spanS: clamp(spanS, LEAST_SPAN_S, MOST_SPAN_S) };
    spans.press(view.spanS);
    return draw();
  }

  const zoom = (by) => look(view.end + (view.spanS * (by - 1)) / 2, view.spanS * by);
  const pan = (by) => look(endOf() + view.spanS * by, view.spanS);

  const { plot } = timeline;
  let from = null;
  const dragged = (pointer) => [from, pointIn(plot, pointer)[0]].sort((a, b) => a - b);
  plot.classList.add("zoomable");
  plot.append(selection);
  plot.onpointerdown = (pointer) => {
    [from] = pointIn(plot, pointer);
    plot.setPointerCapture(pointer.pointerId);
  };
  plot.onpointermove = (pointer) => {
    if (from === null) return;
    const [left, right] = dragged(pointer);
    Object.assign(selection.style, { left: percent(left), width: percent(right - left) });
    selection.hidden = false;
  };
  plot.onpointerup = (pointer) => {
    const [left, right] = dragged(pointer);
    if (from !== null && right - left > LEAST_DRAG)
      look(endOf() - (1 - right) * view.spanS, (right - left) * view.spanS);
  };
  plot.onlostpointercapture = () => ([from, selection.hidden] = [null, true]);

  spans.press(view.spanS);
  every(REFRESH_MS, signal, () => view.end === Infinity && now() - drawnAt > view.spanS / POINTS && draw());
  const tool = (sign, name, action) => button(sign, action, "", { "aria-label": name, title: name });
  const tools = h(
    "div.choices",
    {},
    tool("‹", "Earlier", () => pan(-0.5)),
    tool("−", "Zoom out", () => zoom(2)),
    tool("+", "Zoom in", () => zoom(0.5)),
    tool("›", "Later", () => pan(0.5)),
  );
  const top = h("div.row", {}, h("h2", {}, "Timeline"), h("div.row.end", {}, spans.element, tools));
  return h("section.card", {}, top, timeline.element, hint);
}
