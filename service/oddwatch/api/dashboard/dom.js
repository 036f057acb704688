// Builds elements. Text only ever becomes text nodes, and the page's policy forbids parsing it as HTML.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

/** `h("p.note.small", { id: "x" }, "text", child)`. Children that are false or null are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

/** Changes nothing if the text is the same, so that a screen reader does not repeat it. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Makes these the children, and leaves alone those already in place, which so keep the focus. */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

export const percent = (fraction) => `${fraction * 100}%`;
export const clamp = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value));

/** Where a pointer is, in fractions of an element. */
export function pointIn(element, { clientX, clientY }) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [clamp((clientX - left) / width), clamp((clientY - top) / height)];
}

const TOAST_MS = 6000;
let toastTimer;

export function toast(text) {
  const place = document.getElementById("toast");
  fill(place, h("p", {}, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(place), TOAST_MS);
}

export const button = (label, onclick, look = "", attributes = {}) =>
  h(`button${look}`, { type: "button", onclick, ...attributes }, label);

export const field = (label, control, hint) =>
  h("div.field", {}, h("label", {}, h("span", {}, label), control), hint && h("p.hint", {}, hint));

export function select(options, chosen, onchange) {
  const each = options.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
  return h("select", { onchange: (event) => onchange(event.target.value) }, each);
}

/** Buttons of which one is pressed. `press(value)` shows which, and calls nothing. */
export function choices(label, options, onchoose) {
  const buttons = options.map(([value, text]) => button(text, () => onchoose(value)));
  const press = (chosen) => buttons.forEach((each, i) => each.setAttribute("aria-pressed", options[i][0] === chosen));
  return { element: h("div.choices", { role: "group", "aria-label": label }, buttons), press };
}

export const heading = (title, ...actions) => h("div.heading", {}, h("h1", {}, title), h("div.row", {}, actions));

export const card = (title, ...children) => h("section.card", {}, h("h2", {}, title), children);

export const empty = (title, text, ...actions) => h("div.empty", {}, h("h2", {}, title), h("p", {}, text), actions);

export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, text);
