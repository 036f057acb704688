// The service's public API.

const RECONNECT_MS = 2000;
const UNREACHABLE = "the service can't be reached";

/** Fires "signed-out" when the service stops accepting the cookie. */
export const session = Object.assign(new EventTarget(), { admin: false });

export class ApiError extends Error {
  /** A status of 0 means that no answer came. */
  constructor(status, detail = status ? `the service answered with status ${status}` : UNREACHABLE) {
    super(detail);
    this.status = status;
  }
}

/** A tag for templates, which keeps each value within its own part of the URL. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export function withQuery(url, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `${url}?${new URLSearchParams(given)}` : url;
}

export async function request(method, url, { body, signal } = {}) {
  const json = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const reply = await fetch(url, { method, signal, ...json }).catch((error) => {
    throw error.name === "AbortError" ? error : new ApiError(0);
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && method + url !== "POST/session") session.dispatchEvent(new Event("signed-out"));
  throw new ApiError(reply.status, (await reply.json().catch(() => ({}))).detail);
}

export const get = async (url, signal) => (await request("GET", url, { signal })).json();

export async function send(method, url, body) {
  const reply = await request(method, url, { body });
  return reply.status === 204 ? null : reply.json();
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs a task now and then again and again, while the tab shows and until the signal aborts. */
export async function every(ms, signal, task) {
  while (!signal.aborted) {
    try {
      if (!document.hidden) await task();
    } catch (error) {
      // The banner tells of an outage, and the next turn tries again.
      if (!(error instanceof ApiError) && !signal.aborted) reportError(error);
    }
    await sleep(ms);
  }
}

/** Keeps a WebSocket open. `url()` is awaited before each connection, so it may catch up first. */
export function subscribe(url, onmessage, signal) {
  return every(RECONNECT_MS, signal, async () => {
    const address = location.origin.replace("http", "ws") + (await url());
    if (signal.aborted) return;
    const socket = new WebSocket(address);
    // Closing one that is still connecting would be logged as an error.
    const close = () => (socket.readyState === WebSocket.CONNECTING ? (socket.onopen = close) : socket.close());
    signal.addEventListener("abort", close);
    socket.onmessage = (message) => signal.aborted || onmessage(JSON.parse(message.data));
    await new Promise((resolve) => (socket.onclose = resolve));
    signal.removeEventListener("abort", close);
  });
}
