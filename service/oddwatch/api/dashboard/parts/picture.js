// A camera's live picture, with boxes and its score.
//
// A browser opens six connections to a host, so a stream for each camera would stop at six cameras. Instead,
// pictures on screen take turns on three, and the service encodes only those that are asked for.

import { path, request, sleep, subscribe } from "../api.js";
import { fill, h, percent, setText } from "../dom.js";
import { fleet } from "../fleet.js";
import { reasonOf, stateOf } from "../words.js";

export const ALERT_SCORE = 0.5;
const CONNECTIONS = 3;
const LEAST_GAP_MS = 100;
const PICTURES_PER_S = 30; // For the whole page: it bounds what one viewer costs the service.
const RETRY_MS = 2000;
const PATIENCE_MS = 15_000;
const WITH_PICTURE = new Set(["watching", "overloaded", "tampered", "failed"]);

const onScreen = new Set();
const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) onScreen[isIntersecting ? "add" : "delete"](target);
});
const connections = Array.from({ length: CONNECTIONS }, () => Promise.resolve());

function inTurn(task) {
  const done = connections.shift().then(task);
  connections.push(done.catch(() => {}));
  return done;
}

export async function paint(canvas, reply) {
  const bitmap = await createImageBitmap(await reply.blob());
  [canvas.width, canvas.height] = [bitmap.width, bitmap.height];
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
}

/** Draws regions, whose boxes are in pixels of a picture of that size, on a layer over it. */
export function drawBoxes(layer, regions, [width, height]) {
  const boxes = regions.map((region) => {
    const [left, top, right, bottom] = region.box.map((edge, i) => edge / (i % 2 ? height : width));
    const style = {
      left: percent(left),
      top: percent(top),
      width: percent(right - left),
      height: percent(bottom - top),
    };
    const look = `${region.score < ALERT_SCORE ? ".near" : ""}${left > 0.6 ? ".right" : ""}${top < 0.12 ? ".high" : ""}`;
    return h(`div.box${look}`, { style }, region.score >= ALERT_SCORE && h("span", {}, reasonOf(region)));
  });
  fill(layer, boxes);
}

/** Feeds views, held in a Map by camera name, from one socket. */
export function feedScores(views, signal, camera) {
  const url = camera ? path`/ws/scores?camera=${camera}` : "/ws/scores";
  subscribe(
    () => url,
    (result) => views.get(result.camera)?.hear(result),
    signal,
  );
}

export class LiveView {
  #canvas = h("canvas", { "aria-hidden": "true" });
  #boxes = h("div.layer", { "aria-hidden": "true" });
  #cover = h("div.cover");
  #bar = h("div.bar");
  #number = h("span.number");
  #camera = null;
  #result = null;
  #closed = false;

  /** Has the picture's shape, so layers put in it line up with the picture. */
  frame = h("div.frame", {}, this.#canvas, this.#boxes);
  screen = h("div.screen", {}, this.frame, this.#cover);
  badge = h("span.badge");
  note = h("p.note");
  meter = h(
    "div.meter",
    { title: "How unusual the picture is now. Past the mark, it alerts." },
    h("span", {}, "Score"),
    h("div.track", {}, this.#bar),
    this.#number,
  );

  constructor(camera, signal) {
    this.update(camera);
    observer.observe(this.screen);
    signal.addEventListener("abort", () => this.close());
    this.#keepPainting();
  }

  update(camera) {
    const seeing = WITH_PICTURE.has(camera.state);
    if (!seeing || camera.state === "failed") this.#result = null;
    // The socket tells of an alert seconds before the list of cameras does.
    this.#camera = { ...camera, alert: (this.#result ?? camera).alert };
    const { label, tone, note } = stateOf(this.#camera);
    setText(this.badge, label);
    this.badge.dataset.tone = this.screen.dataset.tone = tone;
    setText(this.note, seeing ? note : "");
    setText(this.#cover, seeing ? "" : note || label);
    if (camera.size) this.screen.style.setProperty("--shape", camera.size[0] / camera.size[1]);
    if (!seeing) this.#showResult(null);
  }

  hear(result) {
    this.#result = result;
    if (result.alert !== this.#camera.alert) this.update(this.#camera);
  }

  close() {
    this.#closed = true;
    observer.unobserve(this.screen);
    onScreen.delete(this.screen);
  }

  #watched() {
    const { state, size } = this.#camera;
    return onScreen.has(this.screen) && !document.hidden && fleet.connected && WITH_PICTURE.has(state) && size;
  }

  async #keepPainting() {
    while (!this.#closed) {
      const gap = sleep(Math.max(LEAST_GAP_MS, (1000 * onScreen.size) / PICTURES_PER_S));
      // The camera's state, or the banner, says why a picture fails.
      if (this.#watched()) await inTurn(() => this.#watched() && this.#paint()).catch(() => sleep(RETRY_MS));
      await gap;
    }
  }

  async #paint() {
    // Taken now, as the picture is, so that boxes do not run ahead of it.
    const [result, { name }] = [this.#result, this.#camera];
    const width = Math.max(160, Math.min(1920, Math.round(this.frame.clientWidth * devicePixelRatio)));
    const url = path`/cameras/${name}/picture.jpg?width=${width}`;
    await paint(this.#canvas, await request("GET", url, { signal: AbortSignal.timeout(PATIENCE_MS) }));
    this.#canvas.dataset.painted = "";
    this.#showResult(result);
  }

  #showResult(result) {
    drawBoxes(this.#boxes, result?.regions ?? [], this.#camera.size ?? [1, 1]);
    this.#bar.style.width = percent(result?.score ?? 0);
    this.#bar.classList.toggle("over", result?.score >= ALERT_SCORE);
    setText(this.#number, result ? result.score.toFixed(2) : "–");
  }
}
