// The cameras' states, kept current for every page.

import { every, get } from "./api.js";
import { setText } from "./dom.js";

const REFRESH_MS = 1500;
const PATIENCE_MS = 10_000;

export const fleet = Object.assign(new EventTarget(), { cameras: [], connected: true });

export async function refresh() {
  fleet.cameras = await get("/cameras", AbortSignal.timeout(PATIENCE_MS));
  fleet.dispatchEvent(new Event("change"));
}

function showConnected(connected) {
  fleet.connected = connected;
  document.body.classList.toggle("disconnected", !connected);
  const warning = "The service can't be reached, so what you see is out of date. Trying again…";
  setText(document.getElementById("banner"), connected ? "" : warning);
}

export function keepCurrent(signal) {
  every(REFRESH_MS, signal, () =>
    refresh().then(
      () => showConnected(true),
      (error) => showConnected(error.status === 401),
    ),
  );
}

/** Calls the listener now, and whenever there is news. */
export function watchFleet(signal, listener) {
  fleet.addEventListener("change", () => listener(fleet.cameras), { signal });
  listener(fleet.cameras);
}
