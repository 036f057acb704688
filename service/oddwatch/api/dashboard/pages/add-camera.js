import { get, request, send } from "../api.js";
import { button, field, fill, h, loading, select } from "../dom.js";
import { fleet, refresh } from "../fleet.js";
import { paint } from "../parts/picture.js";
import { sentence } from "../words.js";

export async function addCameraPage({ signal }) {
  const models = await get("/models", signal);
  const plain = { required: true, autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const example = "rtsp://user:password@192.168.1.20/stream1";
  const url = h("input", { ...plain, inputmode: "url", placeholder: example, "data-first": true });
  const name = h("input", { ...plain, placeholder: "front-door" });
  const model = select([["", "Learn this camera"], ...models.map(({ name }) => [name, name])], "", () => {});
  const trial = h("div.trial", { "aria-live": "polite" });
  const problem = h("p.problem", { role: "alert" });
  let trying = new AbortController();

  function forgetTrial() {
    trying.abort();
    fill(trial, h("p.soft", {}, "The camera's picture will show here."));
  }

  async function tryUrl() {
    if (!url.reportValidity()) return;
    trying.abort();
    trying = new AbortController();
    fill(trial, loading("Connecting to the camera…"));
    try {
      const reply = await request("POST", "/probe", { body: { url: url.value }, signal: trying.signal });
      const canvas = h("canvas", { role: "img", "aria-label": "The camera's picture" });
      await paint(canvas, reply);
      fill(trial, canvas);
    } catch (error) {
      if (error.name === "AbortError") return;
      fill(trial, h("div", {}, h("strong", {}, "No picture"), h("p.problem", {}, sentence(error.message))));
    }
  }

  async function onsubmit(event) {
    event.preventDefault();
    try {
      await send("POST", "/cameras", { name: name.value.trim(), url: url.value, model: model.value || null });
      await refresh();
      location.hash = "#/";
    } catch (error) {
      problem.textContent = sentence(error.message.replace(/^body\.(\w+):/, "that $1 can't be used:"));
    }
  }

  forgetTrial();
  url.oninput = forgetTrial;
  url.onpaste = () => setTimeout(tryUrl);
  url.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    tryUrl();
  };
  return h(
    "form.card.medium.stack",
    { onsubmit },
    h("h1", {}, fleet.cameras.length ? "Add a camera" : "Add your first camera"),
    field(
      "Stream URL",
      url,
      "It is in the camera's app or manual. The low-resolution stream is enough, and much lighter.",
    ),
    h("div", {}, button("Try it", tryUrl)),
    trial,
    field("Name", name, "Letters, digits, - and _, with no spaces."),
    models.length > 0 && field("Model", model),
    problem,
    h("div.row", {}, h("button.primary", {}, "Save camera"), h("a.button.quiet", { href: "#/" }, "Cancel")),
  );
}
