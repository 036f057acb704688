// The model that a camera uses.

import { card, fill, h } from "../dom.js";

export function modelCard(name, signal) {
  const facts = h("div.stack.tight");
  const update = (camera) => fill(facts, h("p", {}, camera.model_in_use ?? "No model yet"));
  return { element: card("Model", facts), update };
}
