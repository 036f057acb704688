// The API's terms, in a person's.

export const REASONS = {
  speed: "Too fast",
  direction: "Wrong way",
  place: "Unusual place",
  dwell: "Lingering",
  object: "Unusual object",
  appearance: "Unusual look",
  motion: "Unusual motion",
};

export const NOTICES = {
  offline: "Camera offline",
  failed: "Not scoring",
  tamper: "View changed",
  storage: "Storage is full",
  scene: "Scene changed",
  training: "Not learning",
};

/** A camera's errors begin with its URL, which the page around them makes needless. */
export const sentence = (text) => text.replace(/^\w+:\/\/\S+: /, "").replace(/^./, (first) => first.toUpperCase());
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const reasonOf = ({ kind, reason }) => NOTICES[kind] ?? REASONS[reason] ?? sentence(reason);

const STATES = {
  connecting: ["Connecting", "idle"],
  watching: ["Watching", "good"],
  overloaded: ["Overloaded", "warn"],
  tampered: ["View changed", "warn"],
  offline: ["Offline", "bad"],
  failed: ["Not scoring", "bad"],
  paused: ["Paused", "idle"],
};

export function learningNote({ stage, waiting_for }) {
  if (waiting_for) return `Waiting for ${waiting_for}`;
  return stage === "training" ? "Building a model from what it has seen" : "";
}

/** A camera's state as a label, a tone and a line of explanation. */
export function stateOf(camera) {
  const [label, tone] = STATES[camera.state];
  const note = sentence(camera.cause ?? "");
  if (camera.alert) return { label: "Alert", tone: "alert", note };
  if (camera.state !== "watching") return { label, tone, note };
  const { stage, progress, scene_changed } = camera.learning;
  if (stage === "off")
    return { label, tone, note: camera.model_in_use ? "" : "No model, so only sudden changes alert" };
  if (stage === "pinned" || (camera.model_in_use && !scene_changed)) return { label, tone, note };
  const far = progress === null ? "" : ` ${Math.floor(100 * progress)}%`;
  return {
    label: `${stage === "training" ? "Training" : "Learning"}${far}`,
    tone: "info",
    note: learningNote(camera.learning),
  };
}

export function moment(time) {
  const date = new Date(time);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit", second: "2-digit" });
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.max(1, Math.round(seconds))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** A place in a clip, such as 1:07. */
export const position = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
