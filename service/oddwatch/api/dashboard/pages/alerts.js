import { every, get, send, session } from "../api.js";
import { button, card, fill, h, heading, loading } from "../dom.js";
import { count, duration, moment, sentence } from "../words.js";

const REFRESH_MS = 3000;
const WAYS = { mqtt: "MQTT and Home Assistant", webhooks: "Webhook", apprise: "Mail, chat or phone" };
const EXAMPLE = `alerts:
  mqtt:                 # Home Assistant finds the cameras
    host: 192.168.1.5
  apprise:              # mail, chat and phones
    phone: ntfys://ntfy.example.org/cameras
  webhooks:
    office:
      url: https://example.org/oddwatch
      secret: a-long-random-secret`;

function receiverRow({ name, cooldown_s, waiting, sent_at, fault }) {
  const facts = [
    WAYS[name.split(".")[0]],
    cooldown_s && `at most one message every ${duration(cooldown_s)}`,
    sent_at ? `last sent ${moment(sent_at)}` : "nothing sent yet",
    waiting && `${count(waiting, "message")} waiting`,
  ];
  const badge = h("span.badge", { "data-tone": fault ? "bad" : "good" }, fault ? "Retrying" : "Ready");
  return h(
    "li.stack.tight",
    {},
    h("div.row.spread", {}, h("strong", {}, name), badge),
    h("p.soft", {}, facts.filter(Boolean).join(" · ")),
    fault && h("p.problem", {}, sentence(fault)),
  );
}

export async function alertsPage({ signal }) {
  const any = (await get("/alerts/receivers", signal)).length > 0;
  const setUp = card(
    any ? "Adding a receiver" : "Get alerts where you already look",
    h(
      "p",
      {},
      "Name the receivers in the config file, and restart the service. An alert waits on disk until each one has taken it.",
    ),
    h("pre", { tabindex: 0 }, EXAMPLE),
  );
  if (!any) return [heading("Alerts"), h("div.medium", {}, setUp)];

  const [list, outcomes] = [h("ul.rows"), h("div.stack.tight", { "aria-live": "polite" })];
  every(REFRESH_MS, signal, async () => fill(list, (await get("/alerts/receivers", signal)).map(receiverRow)));
  async function test() {
    fill(outcomes, loading("Sending…"));
    const results = await send("POST", "/alerts/test").finally(() => fill(outcomes));
    fill(
      outcomes,
      results.map(({ name, fault }) => h(fault ? "p.problem" : "p", {}, `${name}: ${fault ?? "delivered"}`)),
    );
  }
  const tester = session.admin && h("div", {}, button("Send a test alert", test, ".primary"));
  return [heading("Alerts"), h("div.medium.stack", {}, card("Receivers", list, tester, outcomes), setUp)];
}
