import { ApiError, path, send, session } from "../api.js";
import { button, choices, fill, h, setText } from "../dom.js";
import { fleet, refresh, watchFleet } from "../fleet.js";
import { latestEvents } from "../parts/event-list.js";
import { historyCard } from "../parts/history.js";
import { learnedMap } from "../parts/learned-map.js";
import { feedScores, LiveView } from "../parts/picture.js";
import { sensitivityCard } from "../parts/sensitivity.js";
import { modelCard } from "../parts/versions.js";
import { zoneEditor } from "../parts/zones.js";

const LATEST = 4;
const MODES = [
  ["live", "Live"],
  ["map", "What it learned"],
  ["zones", "Zones"],
];

export async function cameraPage({ id: name, signal }) {
  const among = (cameras) => cameras.find((each) => each.name === name);
  let camera = among(fleet.cameras);
  if (!camera) throw new ApiError(404, `there is no camera named “${name}”`);
  const url = path`/cameras/${name}`;
  const latest = await latestEvents({ camera: name }, LATEST, signal);
  const changeable = session.admin && !camera.configured;
  const save = changeable ? (changes) => send("PATCH", url, changes).then(refresh) : null;

  const view = new LiveView(camera, signal);
  feedScores(new Map([[name, view]]), signal, name);
  const [map, zones, model] = [learnedMap(name, signal), zoneEditor(save), modelCard(name, signal)];
  const parts = { live: { legend: view.meter }, map, zones };
  const [overlay, legend, facts] = [h("div.layer"), h("div"), h("p.hint")];
  const modes = choices("View", MODES, choose);
  let mode;
  view.frame.append(overlay);

  function choose(chosen) {
    modes.press((mode = chosen));
    fill(overlay, parts[mode].layer);
    fill(legend, parts[mode].legend);
    return parts[mode].load?.(camera);
  }

  async function remove() {
    if (!confirm(`Remove the camera “${name}”? What it has learned goes with it. Its events stay.`)) return;
    await send("DELETE", url);
    await refresh();
  }

  const pause = button("", () => save({ paused: !camera.paused }));
  const accept = button("Accept the new view", () => send("POST", `${url}/accept-view`), ".primary");
  watchFleet(signal, (cameras) => {
    if (!among(cameras)) return location.replace("#/");
    const swapped = camera.model_version !== among(cameras).model_version;
    camera = among(cameras);
    for (const part of [view, zones, model]) part.update(camera);
    if (swapped && mode === "map") map.load(camera);
    setText(pause, camera.paused ? "Resume" : "Pause");
    accept.hidden = camera.state !== "tampered";
    const picture = camera.size && `${camera.size.join("×")} at ${Math.round(camera.fps)} frames/s`;
    const fixed = camera.configured && "set in the config file or by a flag, so its settings are changed there";
    setText(facts, [camera.url, picture, camera.node && `scored on ${camera.node}`, fixed].filter(Boolean).join(" · "));
  });
  choose("live");

  const actions = h("div.row", {}, session.admin && accept, changeable && [pause, button("Remove", remove, ".quiet")]);
  const stage = h(
    "section.card.stage",
    { "aria-label": "Picture" },
    modes.element,
    view.screen,
    view.note,
    legend,
    facts,
  );
  return [
    h("div.heading", {}, h("div.row", {}, h("h1", {}, name), view.badge), actions),
    h(
      "div.columns",
      {},
      h("div.stack", {}, stage, historyCard(name, signal)),
      h("div.stack", {}, sensitivityCard(camera, save, signal), latest, model.element),
    ),
  ];
}
