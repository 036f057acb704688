// The API reference, drawn from the service's own schema.

import { get } from "../api.js";
import { card, h, heading } from "../dom.js";
import { sentence } from "../words.js";

// OpenAPI can't describe these.
const SOCKETS = [
  ["/ws/scores?camera=NAME", "One JSON message a frame, for each camera named, or for all."],
  ["/ws/events?after=SEQ", "Each change to an event with a higher seq, in order, and then each new one."],
];

const nameOf = (reference) => reference.split("/").at(-1);
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

function typeOf(schema) {
  if (schema.$ref) return nameOf(schema.$ref);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.prefixItems) return `[${schema.prefixItems.map(typeOf).join(", ")}]`;
  return schema.items ? `list of ${typeOf(schema.items)}` : (schema.format ?? schema.type ?? "any");
}

function table(title, rows) {
  const row = ({ name, schema, required, description = schema.description }) => {
    const usual = "default" in schema && `Default: ${JSON.stringify(schema.default)}`;
    const notes = [required && "Required", description, usual].filter(Boolean).join(". ");
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, h("code", {}, name)),
      h("td", {}, typeOf(schema)),
      h("td.soft", {}, prose(notes)),
    );
  };
  return rows.length > 0 && h("table", {}, h("caption", {}, title), h("tbody", {}, rows.map(row)));
}

function entry(method, url, summary, ...details) {
  const line = h("summary", {}, h("span.method", {}, method), h("code", {}, url), h("span.soft", {}, summary));
  return h("details", {}, line, h("div.stack.tight", {}, details));
}

export async function referencePage({ signal }) {
  const { info, paths, components } = await get("/openapi.json", signal);

  /** A table for an object, followed by one for each object within it. */
  function shape(title, schema, sent, seen = new Set()) {
    const reference = schema.$ref ?? schema.items?.$ref ?? schema.anyOf?.find((each) => each.$ref)?.$ref;
    if (reference && seen.has(reference)) return [];
    const { properties = {}, required = [] } = reference ? components.schemas[nameOf(reference)] : schema;
    seen.add(reference);
    const rows = Object.entries(properties).map(([name, schema]) => ({
      name,
      schema,
      required: sent && required.includes(name),
    }));
    return [table(`${title}: ${typeOf(schema)}`, rows), rows.map((row) => shape(row.name, row.schema, sent, seen))];
  }

  function operationEntry({ method, url, summary, description, parameters = [], requestBody, responses }) {
    const [status, reply] = Object.entries(responses)[0];
    const bodies = (title, part, sent) =>
      Object.values(part?.content ?? {}).map(({ schema }) => shape(title, schema, sent));
    const details = [
      description && h("p", {}, prose(description)),
      table("Parameters", parameters),
      bodies("Body", requestBody, true),
    ];
    return entry(
      method.toUpperCase(),
      url,
      sentence(summary.toLowerCase()),
      details,
      h("p.soft", {}, `Success is status ${status}.`),
      bodies("Reply", reply),
    );
  }

  const operations = Object.entries(paths).flatMap(([url, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ method, url, ...operation })),
  );
  const groups = Map.groupBy(operations, ({ tags }) => tags?.[0] ?? "other");
  const start = card(
    "Getting in",
    h("p", {}, prose('Send the token with each request. An error is `{"detail": "..."}`, and times are UTC.')),
    h("pre", { tabindex: 0 }, `curl -H "Authorization: Bearer $TOKEN" ${location.origin}/cameras`),
  );
  return [
    heading(
      "API",
      h("span.soft", {}, `Version ${info.version}`),
      h("a.button", { href: "/openapi.json" }, "openapi.json"),
    ),
    h(
      "div.stack",
      {},
      start,
      [...groups].map(([tag, members]) => card(sentence(tag), h("div", {}, members.map(operationEntry)))),
      card(
        "WebSockets",
        h(
          "div",
          {},
          SOCKETS.map(([url, text]) => entry("WS", url, "", h("p", {}, text))),
        ),
      ),
    ),
  ];
}
