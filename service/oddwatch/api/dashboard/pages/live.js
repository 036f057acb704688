import { session } from "../api.js";
import { arrange, empty, h, heading, setText } from "../dom.js";
import { fleet, watchFleet } from "../fleet.js";
import { latestEvents } from "../parts/event-list.js";
import { feedScores, LiveView } from "../parts/picture.js";
import { count } from "../words.js";

const LATEST = 7;
const MANY = 7;

function tileOf(name, view) {
  const caption = h("div.caption", {}, h("div.row.spread", {}, h("h2", {}, name), view.badge), view.meter, view.note);
  return h("a.tile", { href: `#/cameras/${encodeURIComponent(name)}` }, view.screen, caption);
}

function summaryOf(cameras) {
  const alerting = cameras.filter((camera) => camera.alert).length;
  const troubled = cameras.filter((camera) => ["offline", "failed", "tampered"].includes(camera.state)).length;
  const parts = [
    count(cameras.length, "camera"),
    alerting && `${alerting} alerting`,
    troubled && `${troubled} in trouble`,
  ];
  return parts.filter(Boolean).join(" · ");
}

export async function livePage({ signal }) {
  const add = (look) => session.admin && h(`a.button${look}`, { href: "#/add" }, "Add a camera");
  if (!fleet.cameras.length) {
    watchFleet(signal, (cameras) => cameras.length && dispatchEvent(new Event("hashchange")));
    const how = "Paste a camera's URL. oddwatch learns what is normal there, and then tells you what is not.";
    const instead = h("a", { href: "#/clip" }, "Or try it on a video file");
    return [heading("Live"), empty("No cameras yet", how, add(".primary"), session.admin && instead)];
  }
  const latest = await latestEvents({}, LATEST, signal);
  const [grid, summary] = [h("div.grid"), h("span.soft.summary")];
  const [views, tiles] = [new Map(), new Map()];
  watchFleet(signal, (cameras) => {
    for (const [name, view] of views) {
      if (cameras.some((camera) => camera.name === name)) continue;
      view.close();
      views.delete(name);
      tiles.delete(name);
    }
    for (const camera of cameras) {
      if (!views.has(camera.name)) {
        views.set(camera.name, new LiveView(camera, signal));
        tiles.set(camera.name, tileOf(camera.name, views.get(camera.name)));
      }
      views.get(camera.name).update(camera);
    }
    arrange(
      grid,
      cameras.map(({ name }) => tiles.get(name)),
    );
    grid.classList.toggle("many", cameras.length >= MANY);
    setText(summary, summaryOf(cameras));
  });
  feedScores(views, signal);
  return [heading("Live", summary, add("")), h("div.columns", {}, grid, latest)];
}
