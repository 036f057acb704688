// The sensitivity slider, and the alerts that each of its steps would have given.

import { every, get, path } from "../api.js";
import { button, card, fill, h, percent, setText, toast } from "../dom.js";
import { count, duration } from "../words.js";

const REFRESH_MS = 30_000;
const WHOLE_DAY_S = 0.95 * 86_400;

/** `save(changes)` stores camera settings, and is null where they can't be changed. */
export function sensitivityCard(camera, save, signal) {
  let [saved, whatIf] = [camera.sensitivity, null];
  const range = { type: "range", min: -1, max: 1, step: 0.1, value: saved };
  const slider = h("input", { ...range, "aria-label": "Sensitivity", oninput: show });
  const [bars, outcome] = [h("div.bars", { "aria-hidden": "true" }), h("p.outcome")];
  const apply = button(
    "Apply",
    async () => {
      const sensitivity = slider.valueAsNumber;
      await save({ sensitivity });
      saved = sensitivity;
      show();
      toast("The new sensitivity is in use.");
    },
    ".primary",
  );

  function show() {
    apply.disabled = slider.valueAsNumber === saved;
    if (!whatIf) return;
    const { estimates, watched_s } = whatIf;
    const chosen = estimates.find(({ sensitivity }) => Math.abs(sensitivity - slider.valueAsNumber) < 0.05);
    const most = Math.max(1, ...estimates.map(({ alerts }) => alerts));
    const bar = (each) =>
      h(each === chosen ? "div.chosen" : "div", { style: { height: percent(Math.sqrt(each.alerts / most)) } });
    fill(bars, estimates.map(bar));
    const span = watched_s > WHOLE_DAY_S ? "The last day" : `The ${duration(watched_s)} watched in the last day`;
    const alerts = chosen.alerts ? `about ${count(chosen.alerts, "alert")}` : "no alerts";
    const text = watched_s ? `${span} would have had ${alerts}.` : "No scores yet to try this on.";
    setText(outcome, text);
    slider.ariaValueText = `${slider.value}. ${text}`;
  }

  show();
  every(REFRESH_MS, signal, async () => {
    whatIf = await get(path`/cameras/${camera.name}/what-if`, signal);
    show();
  });
  const ends = h("div.row.spread.soft", {}, h("span", {}, "Fewer alerts"), h("span", {}, "More alerts"));
  return card("Sensitivity", h("div", {}, bars, slider, ends), outcome, save && h("div", {}, apply));
}
