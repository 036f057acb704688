// Scores over time, with the alert line and a mark for each event. Times are seconds.

import { clamp, fill, h, percent, svg } from "../dom.js";
import { ALERT_SCORE } from "./picture.js";

const TICKS = 5;
const TICK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400, 259_200];

/** An outline of the scores in a unit square, which drops to the floor wherever there are none. */
function outline(points, stepS, across) {
  return points
    .map(([at, score], index) => {
      const opens = !(at - points[index - 1]?.[0] <= 1.5 * stepS);
      const closes = !(points[index + 1]?.[0] - at <= 1.5 * stepS);
      const [x, y] = [across(at), 1 - score];
      return `${opens ? `M${x} 1.1` : ""}L${x} ${y}${closes ? `H${across(at + stepS)}V1.1` : ""}`;
    })
    .join("");
}

export class Timeline {
  #scores = svg("path", { class: "scores" });
  #marks = h("div.marks");
  #ticks = h("div.ticks", { "aria-hidden": "true" });

  plot = h(
    "div.plot",
    {},
    svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" }, this.#scores),
    h("div.threshold", { style: { bottom: percent(ALERT_SCORE) } }, h("span", {}, "alerts above this line")),
  );
  element = h("div.timeline", {}, this.#marks, this.plot, this.#ticks);

  /** A mark is { start, end, label } with `href` or `onclick`. Ticks fall on round times after `origin`. */
  draw({ start, end, stepS, points, marks, label, origin = 0 }) {
    const across = (at) => (at - start) / (end - start);
    this.#scores.setAttribute("d", outline(points, stepS, across));
    const elements = marks.map(({ start, end, label, muted, ...action }) => {
      const [left, right] = [clamp(across(start)), clamp(across(end))];
      const style = { left: percent(left), width: percent(right - left) };
      // Left out of the tab order, since the list beside the timeline leads to the same events.
      const attributes = { style, title: label, "aria-label": label, tabindex: -1, ...action };
      return h(`${action.href ? "a" : "button"}.mark${muted ? ".muted" : ""}`, attributes);
    });
    fill(this.#marks, elements);
    const tickS = TICK_STEPS_S.find((step) => step * TICKS >= end - start) ?? TICK_STEPS_S.at(-1);
    const ticks = [];
    for (let at = origin + Math.ceil((start - origin) / tickS) * tickS; across(at) < 0.97; at += tickS) {
      if (across(at) > 0.03) ticks.push(h("span", { style: { left: percent(across(at)) } }, label(at, tickS)));
    }
    fill(this.#ticks, ticks);
  }
}
