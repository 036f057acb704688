// What a camera has learned, drawn over its picture.

import { get, path } from "../api.js";
import { fill, h, svg } from "../dom.js";
import { duration } from "../words.js";

const ONE_WAY = "M-.36 0H.36M.14 -.2L.36 0L.14 .2";
const TWO_WAY = `${ONE_WAY}M-.14 -.2L-.36 0L-.14 .2`;
const SHADES = 5;

/** `layer` goes over the picture, and `legend` under it. */
export function learnedMap(name, signal) {
  const layer = svg("svg", {
    class: "layer map",
    role: "img",
    "aria-label": "Where things usually move, and which way",
  });
  const legend = h("div.stack.tight");

  async function load(camera) {
    const { patches } = await get(path`/cameras/${name}/map`, signal);
    if (!patches.length) {
      fill(layer);
      return fill(
        legend,
        h("p.soft", {}, "Nothing yet. The map appears once this camera has a model and has seen things move."),
      );
    }
    const [width, height] = camera.size ?? [16, 9];
    const speeds = patches.map((patch) => patch.speed_widths_s).sort((a, b) => a - b);
    const [slow, fast] = [0.05, 0.95].map((quantile) => speeds[Math.floor(quantile * speeds.length)]);
    const side = Math.max(...patches.map(({ box }) => box[2] - box[0])) * width;
    const arrows = patches.map(({ box: [left, top], traffic, heading_deg, two_way, speed_widths_s }) => {
      const shade = Math.round((SHADES - 1) * (Math.log(speed_widths_s / slow) / Math.log(fast / slow) || 0));
      return svg(
        "g",
        { transform: `translate(${left * width + side / 2} ${top * height + side / 2}) scale(${side})` },
        svg("rect", {
          x: -0.47,
          y: -0.47,
          width: 0.94,
          height: 0.94,
          rx: 0.14,
          opacity: 0.3 + 0.6 * Math.sqrt(traffic),
          class: `shade-${Math.min(SHADES - 1, Math.max(0, shade))}`,
        }),
        svg("path", { d: two_way ? TWO_WAY : ONE_WAY, transform: `rotate(${heading_deg})` }),
      );
    });
    layer.setAttribute("viewBox", `0 0 ${width} ${height}`);
    fill(layer, arrows);
    fill(
      legend,
      h(
        "p",
        {},
        "Arrows show where things usually move, and which way. The stronger the colour, the busier the place.",
      ),
      h("div.row.soft", {}, "Slower", h("span.ramp"), "Faster"),
      h(
        "p.hint",
        {},
        `Crossing the picture would take ${duration(1 / slow)} in blue places, and ${duration(1 / fast)} in orange ones.`,
      ),
    );
  }

  return { layer, legend, load };
}
