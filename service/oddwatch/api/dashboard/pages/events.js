import { get, path, send, session, withQuery } from "../api.js";
import { button, empty, field, fill, h, heading, select, toast } from "../dom.js";
import { fleet } from "../fleet.js";
import { EventList, snapshotOf, verdictBadge } from "../parts/event-list.js";
import { duration, moment, NOTICES, REASONS, reasonOf, sentence } from "../words.js";

const PAGE = 50;
const DAY_MS = 86_400_000;
const FILTERS = ["camera", "reason", "verdict", "days"];
const CONSEQUENCES = {
  normal: "Marked normal. The same thing in the same place won't alert again.",
  real: "Marked real. It keeps alerting, and its clip is kept for good.",
};

function apiFilters({ camera, reason, verdict, days }) {
  const notice = Object.hasOwn(NOTICES, reason);
  const since = Number(days) > 0 ? new Date(Date.now() - days * DAY_MS).toISOString() : null;
  // A notice takes no verdict, so it would wait for one for ever.
  const kind = notice ? reason : verdict === "none" ? "anomaly" : null;
  return { camera, verdict, since, kind, reason: notice ? null : reason };
}

function filterBar(chosen, onchange) {
  const cameras = new Set([...fleet.cameras.map(({ name }) => name), chosen.camera].filter(Boolean));
  const one = (key, label, options) =>
    field(
      label,
      select(options, chosen[key], (value) => onchange(key, value)),
    );
  return h(
    "div.filters",
    {},
    one("camera", "Camera", [["", "All cameras"], ...[...cameras].map((name) => [name, name])]),
    one("reason", "Reason", [["", "Any reason"], ...Object.entries({ ...REASONS, ...NOTICES })]),
    one("verdict", "Verdict", [
      ["", "Any verdict"],
      ["none", "To review"],
      ["real", "Real"],
      ["normal", "Normal"],
    ]),
    one("days", "When", [
      ["", "Any time"],
      ["1", "Last 24 hours"],
      ["7", "Last 7 days"],
    ]),
  );
}

/** One event's media and facts. The player and the buttons outlive updates, and so keep playing and focus. */
function detailOf(first, { judge, remove, back }) {
  const [media, facts, outcome] = [h("div.screen"), h("div.stack.tight"), h("p.hint")];
  const verdictButton = (verdict, label, key) =>
    button([label, h("kbd", { "aria-hidden": "true" }, key)], () => judge(verdict), "", { "aria-keyshortcuts": key });
  const verdicts = {
    normal: verdictButton("normal", "This is normal", "N"),
    real: verdictButton("real", "This is real", "R"),
  };
  const judged = session.admin && first.kind === "anomaly";
  const download = h("a.button.quiet", { download: `event-${first.id}.mp4` }, "Download");
  let shown;

  function update(event) {
    const source = event.clip_url ?? snapshotOf(event);
    if (source && source !== shown) {
      const player = { src: source, poster: snapshotOf(event), controls: true, playsinline: true, preload: "metadata" };
      fill(media, event.clip_url ? h("video", player) : h("img", { src: source, alt: `Snapshot: ${event.detail}` }));
    }
    [shown, media.hidden, download.hidden, download.href] = [source, !source, !event.clip_url, event.clip_url ?? ""];
    const parts = [
      moment(event.started_at),
      event.ended_at && `lasted ${duration((new Date(event.ended_at) - new Date(event.started_at)) / 1000)}`,
      event.peak_score && `peak score ${event.peak_score.toFixed(2)} (0.50 alerts)`,
      event.kind === "anomaly" &&
        !event.clip_url &&
        (event.ended_at ? "no clip so far" : "the clip follows when it ends"),
    ];
    const known = fleet.cameras.some(({ name }) => name === event.camera);
    const camera = known ? h("a", { href: path`#/cameras/${event.camera}` }, event.camera) : event.camera;
    fill(
      facts,
      h("div.row", {}, h("h2.title", {}, reasonOf(event)), verdictBadge(event)),
      h("p", {}, sentence(event.detail)),
      h("p.soft", {}, camera && [camera, " · "], parts.filter(Boolean).join(" · ")),
    );
    for (const [verdict, each] of Object.entries(verdicts)) each.ariaPressed = event.verdict === verdict;
    outcome.textContent = event.verdict
      ? `${CONSEQUENCES[event.verdict]} Press it again to undo.`
      : "Your answer teaches this camera what to alert on.";
  }

  update(first);
  const extras = h("div.row.end", {}, download, session.admin && button("Delete", remove, ".quiet"));
  const actions = h("div.row", {}, judged && Object.values(verdicts), extras);
  const element = h(
    "article.card.stack",
    {},
    button("← All events", back, ".quiet.phone"),
    media,
    facts,
    actions,
    judged && outcome,
  );
  return { element, update };
}

export async function eventsPage({ id, query, signal }) {
  const chosen = Object.fromEntries(FILTERS.map((key) => [key, query.get(key) ?? ""]));
  const linkTo = (event) => withQuery(event ? `#/events/${event.id}` : "#/events", chosen);
  const [listPane, detailPane] = [h("section.card.list", { "aria-label": "Inbox" }), h("div.detail")];
  const inbox = h("div.inbox", {}, listPane, detailPane);
  const exporter = h("a.button", {}, "Export CSV");
  const nothing = h("div");
  const older = button("Show older events", () => list.loadOlder(PAGE), ".quiet.wide");
  let [list, listing, current, detail] = [];

  function open(event, record = "replaceState") {
    current = event;
    detail = event && detailOf(event, { judge, remove, back: () => open(null, "pushState") });
    const keys = [
      "Move with ",
      h("kbd", {}, "J"),
      " and ",
      h("kbd", {}, "K"),
      ". Answer with ",
      h("kbd", {}, "N"),
      " for normal or ",
      h("kbd", {}, "R"),
      " for real.",
    ];
    fill(detailPane, detail?.element ?? empty("Choose an event", keys));
    inbox.classList.toggle("open", Boolean(event));
    if (record) history[record](null, "", linkTo(event));
    markCurrent();
  }

  function markCurrent() {
    for (const { id } of list.events) list.rowOf(id).ariaCurrent = id === current?.id ? "true" : null;
  }

  function onchange(change) {
    older.hidden = !list.more;
    nothing.hidden = list.events.length > 0;
    inbox.classList.toggle("bare", !list.events.length);
    const latest = change?.id === current?.id ? change : list.events.find(({ id }) => id === current?.id);
    if (latest?.change === "deleted") open(null);
    else if (latest?.seq > current?.seq) detail.update((current = latest));
    markCurrent();
  }

  async function judge(verdict) {
    if (!session.admin || current?.kind !== "anomaly") return;
    const url = path`/events/${current.id}/verdict`;
    const event = await (current.verdict === verdict ? send("DELETE", url) : send("PUT", url, { verdict }));
    list.hear(event);
    toast(CONSEQUENCES[event.verdict] ?? "The verdict is undone.");
  }

  async function remove() {
    if (!confirm("Delete this event, with its snapshot and clip?")) return;
    const { id } = current;
    await send("DELETE", path`/events/${id}`);
    list.hear({ id, change: "deleted" });
  }

  async function step(by) {
    const index = list.events.findIndex(({ id }) => id === current?.id) + by;
    if (index >= list.events.length && list.more) await list.loadOlder(PAGE);
    const event = list.events[Math.max(0, index)];
    if (!event || event.id === current?.id) return;
    open(event);
    list.rowOf(event.id).focus();
  }

  async function startList() {
    listing?.abort();
    listing = new AbortController();
    const filters = apiFilters(chosen);
    list = new EventList({
      filters,
      limit: PAGE,
      link: linkTo,
      onchange,
      signal: AbortSignal.any([signal, listing.signal]),
    });
    exporter.href = withQuery("/events.csv", filters);
    const [title, text] = Object.values(chosen).some(Boolean)
      ? ["No events match", "Try fewer filters."]
      : ["All quiet", "When a camera sees something unusual, it appears here at once."];
    fill(nothing, empty(title, text));
    await list.start();
    fill(listPane, nothing, list.element, older);
  }

  listPane.onclick = (click) => {
    const row = click.target.closest("a.event");
    if (!row || click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    open(
      list.events.find(({ id }) => id === Number(row.dataset.id)),
      "pushState",
    );
  };
  const keys = { j: () => step(1), k: () => step(-1), n: () => judge("normal"), r: () => judge("real") };
  const onKey = (press) => {
    const typing = press.target.matches("input, select") || press.ctrlKey || press.metaKey || press.altKey;
    const key = press.key.toLowerCase();
    // A held key would give a verdict and undo it, over and over.
    if (!typing && !(press.repeat && "nr".includes(key))) keys[key]?.();
  };
  const linked = id && get(path`/events/${id}`, signal).catch((error) => toast(sentence(error.message)));
  await startList();
  open((await linked) || null, null);
  addEventListener("keydown", onKey, { signal });
  const filters = filterBar(chosen, (key, value) => {
    chosen[key] = value;
    history.replaceState(null, "", linkTo(current));
    return startList();
  });
  return [heading("Events", exporter), filters, inbox];
}
