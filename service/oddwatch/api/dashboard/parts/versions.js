// What a camera scores with: how its learning goes, and the versions that it can go back to.

import { get, path, send, session } from "../api.js";
import { button, card, fill, h, setText, toast } from "../dom.js";
import { refresh } from "../fleet.js";
import { duration, learningNote, moment, sentence } from "../words.js";

const CAUSES = { first: "The first", scene: "The scene changed", routine: "Routine refresh", asked: "On request" };

export function modelCard(name, signal) {
  const url = path`/cameras/${name}`;
  const [summary, note, list] = [h("p"), h("p.hint"), h("ul.rows")];
  const progress = h("progress", { "aria-label": "Learning" });
  let known;

  const act = (method, route, body, done) => async () => {
    await send(method, route, body);
    await Promise.all([refresh(), load()]);
    toast(done);
  };
  const learnNow = button("Learn now", act("POST", path`/jobs?camera=${name}`, null, "Learning has started."));

  function versionRow({ version, created_at, cause, in_use, pinned, summary }) {
    const facts = [
      CAUSES[cause],
      moment(created_at),
      summary?.footage_s && `${duration(summary.footage_s)} of footage`,
    ];
    const pin = (label) =>
      button(
        label,
        act("PUT", `${url}/pin`, { version }, `Version ${version} stays in use until you unpin it.`),
        ".quiet",
        {
          "aria-label": `${label} version ${version}`,
        },
      );
    const unpin = button("Unpin", act("DELETE", `${url}/pin`, null, "The camera goes on learning."), ".quiet");
    const badge = in_use && h("span.badge", { "data-tone": "good" }, pinned ? "Pinned" : "In use");
    return h(
      "li.row.spread",
      {},
      h(
        "div",
        {},
        h("div.row", {}, h("strong", {}, `Version ${version}`), badge),
        h("p.hint", {}, facts.filter(Boolean).join(" · ")),
      ),
      session.admin && (pinned ? unpin : pin("Pin")),
    );
  }

  const rollBack = button("Roll back", act("POST", `${url}/rollback`, null, "The version before is in use again."));
  rollBack.hidden = true;

  async function load() {
    const versions = await get(`${url}/versions`, signal);
    fill(list, versions.map(versionRow));
    rollBack.hidden = !versions.slice(0, -1).some(({ in_use }) => in_use);
  }

  function update(camera) {
    const { learning, model_in_use } = camera;
    const without = "No model yet, so only sudden changes alert.";
    setText(summary, model_in_use ? `Scoring with “${model_in_use}”.` : without);
    const detail = learning.stage === "off" ? `not learning, since ${learning.detail}.` : learning.detail;
    setText(note, learningNote(learning) || sentence(detail ?? ""));
    [progress.hidden, progress.value] = [learning.progress === null, learning.progress ?? 0];
    learnNow.hidden = ["off", "training", "pinned"].includes(learning.stage);
    const state = [model_in_use, learning.stage, learning.job].join();
    if (state !== known) load();
    known = state;
  }

  const actions = session.admin && h("div.row", {}, rollBack, learnNow);
  return { element: card("Model", h("div.stack.tight", {}, summary, progress, note), list, actions), update };
}
