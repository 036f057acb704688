// Signs in, and shows the page that the address names.

import { ApiError, get, send, session } from "./api.js";
import { button, empty, fill, heading, loading, toast } from "./dom.js";
import { keepCurrent, refresh } from "./fleet.js";
import { addCameraPage } from "./pages/add-camera.js";
import { alertsPage } from "./pages/alerts.js";
import { cameraPage } from "./pages/camera.js";
import { clipPage } from "./pages/clip.js";
import { eventsPage } from "./pages/events.js";
import { livePage } from "./pages/live.js";
import { referencePage } from "./pages/reference.js";
import { signInPage } from "./pages/sign-in.js";
import { sentence } from "./words.js";

// A page is given { id, query, signal } and returns its elements. The signal aborts when it is left.
const PAGES = new Map([
  ["", ["live", livePage]],
  ["add", ["live", addCameraPage]],
  ["cameras", ["live", cameraPage]],
  ["events", ["events", eventsPage]],
  ["clip", ["clip", clipPage]],
  ["alerts", ["alerts", alertsPage]],
  ["api", ["api", referencePage]],
]);

const element = (id) => document.getElementById(id);
const main = element("main");
let showing = new AbortController();
let signedIn = null;

async function show(page, context = {}) {
  showing.abort();
  const { signal } = (showing = new AbortController());
  fill(main, loading());
  let content;
  try {
    content = await page({ ...context, signal });
  } catch (error) {
    if (!(error instanceof ApiError) && !signal.aborted) reportError(error);
    content = [
      heading("Sorry"),
      empty("This page can't be shown", sentence(error.message), button("Try again", start)),
    ];
  }
  if (signal.aborted) return;
  fill(main, content);
  document.title = `${main.querySelector("h1").textContent} · oddwatch`;
  (main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function route() {
  if (!signedIn) return;
  const [place, query] = location.hash.slice(2).split("?");
  const [name, id] = place.split("/");
  const [section, page] = PAGES.get(name) ?? PAGES.get("");
  for (const link of element("nav").children) link.ariaCurrent = link.dataset.section === section ? "page" : null;
  show((context) => page({ ...context, id: id && decodeURIComponent(id) }), { query: new URLSearchParams(query) });
}

function setSignedIn(on) {
  signedIn?.abort();
  signedIn = on ? new AbortController() : null;
  // Scripts can't see the cookie, and asking with none would log an error on every first visit.
  localStorage.setItem("signed-in", on ? "yes" : "");
  element("nav").hidden = element("sign-out").hidden = !on;
  if (on) {
    keepCurrent(signedIn.signal);
    route();
  } else show(() => signInPage(start));
}

function start() {
  show(async () => {
    session.admin = (await get("/session")).role === "admin";
    await refresh();
    setSignedIn(true);
  });
}

function setTheme(theme) {
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
  element("theme").textContent = `Theme: ${theme}`;
}

const NEXT_THEME = { auto: "dark", dark: "light", light: "auto" };
setTheme(localStorage.getItem("theme") ?? "auto");
element("theme").onclick = () => setTheme(NEXT_THEME[document.documentElement.dataset.theme]);
element("sign-out").onclick = () => send("DELETE", "/session").then(() => setSignedIn(false));
session.addEventListener("signed-out", () => setSignedIn(false));
addEventListener("hashchange", route);
// So that every button reports a refusal, with no code of its own.
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof ApiError) toast(sentence(event.reason.message));
  if (event.reason instanceof ApiError || event.reason.name === "AbortError") event.preventDefault();
});

if (localStorage.getItem("signed-in")) start();
else setSignedIn(false);
