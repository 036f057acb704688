// A list of events that fills live. It holds one page until more are asked for, however many are stored.

import { get, subscribe, withQuery } from "../api.js";
import { arrange, fill, h } from "../dom.js";
import { moment, reasonOf, sentence } from "../words.js";

const VERDICTS = { normal: ["Normal", "good"], real: ["Real", "bad"] };

export function verdictBadge(event) {
  const [label, tone] = VERDICTS[event.verdict] ?? (event.state === "ended" ? [] : ["Ongoing", "alert"]);
  return label && h("span.badge", { "data-tone": tone }, label);
}

/** A snapshot is renewed as its event's peak rises, at the same URL. */
export const snapshotOf = (event) => event.snapshot_url && withQuery(event.snapshot_url, { peak: event.peak_score });

function matches(event, { camera, kind, reason, verdict, since, until }) {
  const own = { ...event, verdict: event.verdict ?? "none" };
  const equal = Object.entries({ camera, kind, reason, verdict }).every(([key, value]) => !value || own[key] === value);
  return equal && (!since || event.started_at >= since) && (!until || event.started_at < until);
}

export class EventList {
  element = h("ul.events");
  /** Newest first. */
  events = [];
  more = false;
  #rows = new Map();
  #seq = 0;

  /** `onchange` is called after each change, with the message if one caused it. */
  constructor({ filters = {}, limit, link = (event) => `#/events/${event.id}`, onchange, signal }) {
    Object.assign(this, { filters, limit, link, onchange, signal });
  }

  async start() {
    await this.#load();
    let fresh = true;
    const url = async () => {
      if (!fresh) await this.#load();
      fresh = false;
      return `/ws/events?after=${this.#seq}`;
    };
    subscribe(url, (change) => this.hear(change), this.signal);
  }

  async loadOlder(count) {
    const page = await this.#page(count, this.events.at(-1)?.id);
    this.limit += count;
    this.more = page.next !== null;
    this.#show([...this.events, ...page.events]);
  }

  hear(change) {
    const listed = this.events.find(({ id }) => id === change.id);
    if (listed?.seq > change.seq) return;
    const others = this.events.filter((event) => event !== listed);
    const inReach = !this.more || change.id > this.events.at(-1)?.id;
    // One that is listed stays even if it no longer matches, so that a verdict can be seen and undone.
    const wanted = change.change !== "deleted" && (listed || (inReach && matches(change, this.filters)));
    this.#show(wanted ? [...others, change] : others, change);
  }

  rowOf(id) {
    return this.#rows.get(id)?.item.firstChild;
  }

  #page(limit, before) {
    return get(withQuery("/events", { ...this.filters, limit: Math.min(limit, 1000), before }), this.signal);
  }

  async #load() {
    const page = await this.#page(this.limit);
    [this.#seq, this.more] = [page.seq, page.next !== null];
    this.#show(page.events);
  }

  #show(events, change) {
    const unique = [...new Map(events.map((event) => [event.id, event])).values()];
    this.more ||= unique.length > this.limit;
    this.events = unique.sort((a, b) => b.id - a.id).slice(0, this.limit);
    this.#rows = new Map(this.events.map((event) => [event.id, this.#row(event)]));
    arrange(
      this.element,
      [...this.#rows.values()].map(({ item }) => item),
    );
    this.onchange(change);
  }

  #row(event) {
    const row = this.#rows.get(event.id) ?? {
      item: h("li", {}, h("a.event", { href: this.link(event), "data-id": event.id })),
      picture: h("img", { alt: "", loading: "lazy" }),
    };
    if (row.seq === event.seq) return row;
    const snapshot = snapshotOf(event);
    if (snapshot && row.picture.getAttribute("src") !== snapshot) row.picture.src = snapshot;
    fill(
      row.item.firstChild,
      h("div.thumb", { "aria-hidden": "true" }, snapshot ? row.picture : event.kind !== "anomaly" && "!"),
      h(
        "div.words",
        {},
        h("div.row.spread", {}, h("strong", {}, reasonOf(event)), verdictBadge(event)),
        h("p", {}, sentence(event.detail)),
        h("p.soft", {}, [event.camera, moment(event.started_at)].filter(Boolean).join(" · ")),
      ),
    );
    return { ...row, seq: event.seq };
  }
}

/** The few latest events, under a heading. */
export async function latestEvents(filters, limit, signal) {
  const none = h("p.soft", {}, "Nothing unusual so far. Events appear here as they happen.");
  const list = new EventList({ filters, limit, signal, onchange: () => (none.hidden = list.events.length > 0) });
  await list.start();
  const all = h("a", { href: withQuery("#/events", filters) }, "See all");
  return h("section.card", {}, h("div.row.spread", {}, h("h2", {}, "Latest events"), all), none, list.element);
}
