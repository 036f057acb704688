import { get, session } from "../api.js";
import { button, card, empty, field, fill, h, heading, percent, select, setText } from "../dom.js";
import { drawBoxes } from "../parts/picture.js";
import { Timeline } from "../parts/timeline.js";
import { scoreClip } from "../parts/upload.js";
import { count, position, reasonOf, sentence } from "../words.js";

const POINTS = 800;
const ROUNDING_S = 0.001; // Results give their times to the millisecond.
const UNPLAYABLE =
  "This browser can't play this kind of file, but its results are complete. H.264 in MP4 plays everywhere.";

/** The last frame that starts at or before that time. */
function frameAt(frames, timeS) {
  let [low, high] = [0, frames.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (frames[middle].time_s <= timeS) low = middle;
    else high = middle - 1;
  }
  return frames[low];
}

/** The highest score in each step, so that thinning hides no peak. */
function peaks(frames, stepS) {
  const highest = new Map();
  for (const { time_s, score } of frames) {
    const at = Math.round(time_s / stepS) * stepS;
    highest.set(at, Math.max(score, highest.get(at) ?? 0));
  }
  return [...highest];
}

function player(file, { frames, events, notes }, signal) {
  const source = URL.createObjectURL(file);
  const video = h("video", { src: source, controls: true, playsinline: true, controlslist: "nofullscreen" });
  signal.addEventListener("abort", () => {
    video.removeAttribute("src");
    video.load();
    URL.revokeObjectURL(source);
  });
  const [boxes, cover, playhead] = [h("div.layer", { "aria-hidden": "true" }), h("div.cover"), h("div.playhead")];
  const screen = h("div.screen", {}, h("div.frame", {}, video, boxes), cover);
  const endS = Math.max(frames.at(-1).time_s, 0.1);
  const seek = (timeS) => (video.currentTime = timeS);
  const range = { type: "range", min: 0, max: endS, step: "any", value: 0, "aria-label": "Position in the clip" };
  const seeker = h("input.seeker", { ...range, oninput: () => seek(seeker.valueAsNumber) });

  function follow() {
    drawBoxes(boxes, frameAt(frames, video.currentTime + ROUNDING_S).regions, [video.videoWidth, video.videoHeight]);
    playhead.style.left = percent(Math.min(1, video.currentTime / endS));
    [seeker.value, seeker.ariaValueText] = [video.currentTime, position(video.currentTime)];
  }

  function followEachFrame() {
    follow();
    video.requestVideoFrameCallback(followEachFrame);
  }

  video.onerror = () => setText(cover, UNPLAYABLE);
  video.onseeking = follow;
  video.onloadedmetadata = () => {
    if (!video.videoWidth) return setText(cover, UNPLAYABLE);
    screen.style.setProperty("--shape", video.videoWidth / video.videoHeight);
    followEachFrame();
  };

  const timeline = new Timeline();
  const stepS = endS / Math.max(1, Math.min(POINTS, frames.length - 1));
  const marks = events.map((event) => ({
    start: event.start_s,
    end: event.end_s,
    label: `${reasonOf(event)} at ${position(event.start_s)}`,
    onclick: () => seek(event.start_s),
  }));
  timeline.draw({ start: 0, end: endS, stepS, points: peaks(frames, stepS), marks, label: position });
  timeline.plot.append(playhead, seeker);

  const rows = events.map((event) => {
    const top = h(
      "span.row.spread",
      {},
      h("strong", {}, reasonOf(event)),
      h("span.soft", {}, `${position(event.start_s)}–${position(event.end_s)}`),
    );
    return h(
      "li",
      {},
      button(h("span.words", {}, top, sentence(event.detail)), () => seek(event.start_s), ".event"),
    );
  });
  const found = card(
    events.length ? count(events.length, "event") : "Nothing unusual",
    events.length ? h("ul.events", {}, rows) : h("p.soft", {}, "No part of this clip crossed the alert line."),
    notes.map((note) => h("p.hint", {}, note)),
  );
  return h("div.columns", {}, h("section.card.stage", {}, h("h2", {}, file.name), screen, timeline.element), found);
}

export async function clipPage({ signal }) {
  if (!session.admin)
    return [heading("Clip"), empty("This needs the admin token", "You signed in with the read-only one.")];
  const models = (await get("/models", signal)).filter(({ version }) => version);
  const body = h("div");
  const another = button("Choose another clip", () => ask());
  let [model, step] = ["", new AbortController()];

  function nextStep() {
    step.abort();
    step = new AbortController();
    return AbortSignal.any([signal, step.signal]);
  }

  function ask(problem = "") {
    nextStep();
    another.hidden = true;
    const input = h("input", { type: "file", onchange: () => input.files.length && score(input.files[0]) });
    const drop = h(
      "label.drop",
      {},
      h("strong", {}, "Drop a video here"),
      h("span.button", {}, "Choose a file"),
      input,
    );
    const options = [
      ["", "Nothing: find what stands out within the clip"],
      ...models.map(({ name }) => [name, `The model “${name}”`]),
    ];
    const chooser =
      models.length > 0 &&
      field(
        "Compare it with",
        select(options, model, (value) => (model = value)),
      );
    const hint = h(
      "p.hint",
      {},
      "The clip goes to your oddwatch service only, and is deleted there once it is scored.",
    );
    fill(body, h("div.card.medium.stack", {}, chooser, drop, h("p.problem", { role: "alert" }, problem), hint));
  }

  async function score(file) {
    const scoring = nextStep();
    const [stage, bar] = [h("p", { role: "status" }, "Uploading…"), h("progress", { "aria-label": "Progress" })];
    const onprogress = (name, fraction) => {
      setText(stage, `${name}…`);
      if (fraction) bar.value = fraction;
      else bar.removeAttribute("value");
    };
    another.hidden = true;
    fill(
      body,
      h(
        "div.card.medium.stack",
        {},
        h("h2", {}, file.name),
        stage,
        bar,
        h(
          "div",
          {},
          button("Cancel", () => ask()),
        ),
      ),
    );
    try {
      fill(body, player(file, await scoreClip(file, model, onprogress, scoring), scoring));
      another.hidden = false;
    } catch (error) {
      if (!scoring.aborted) ask(error.message);
    }
  }

  const onDrop = (drop) => {
    drop.preventDefault();
    if (drop.dataTransfer.files.length) score(drop.dataTransfer.files[0]);
  };
  addEventListener("dragover", (drag) => drag.preventDefault(), { signal });
  addEventListener("drop", onDrop, { signal });
  ask();
  return [heading("Clip", another), body];
}
