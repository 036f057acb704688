// Sends a clip to be scored. Not with fetch, which tells nothing of an upload's progress.

import { ApiError, withQuery } from "../api.js";

/** `onprogress(stage, fraction)` gets no fraction where the total is unknown. Gives { frames, events, notes }. */
export function scoreClip(file, model, onprogress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const frames = [];
    let [read, summary] = [0, {}];

    request.upload.onprogress = ({ loaded, total }) => {
      if (loaded < total) onprogress("Uploading", loaded / total);
      else onprogress("Looking at the clip");
    };
    request.onprogress = () => {
      const fresh = request.responseText.slice(read);
      for (const line of fresh.split("\n").slice(0, -1)) {
        read += line.length + 1;
        if (request.status !== 200) continue;
        const value = JSON.parse(line);
        if ("frame" in value) frames.push(value);
        else summary = { ...summary, ...value };
      }
      if (frames.length)
        onprogress("Looking at the clip", summary.expected_frames && frames.length / summary.expected_frames);
    };
    request.onload = () => {
      request.onprogress();
      if (summary.events) return resolve({ frames, ...summary });
      const refusal =
        request.getResponseHeader("Content-Type") === "application/json" && JSON.parse(request.responseText);
      reject(new ApiError(request.status, refusal.detail ?? summary.detail));
    };
    request.onerror = () => reject(new ApiError(0));
    request.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => request.abort());

    const form = new FormData();
    form.append("file", file);
    request.open("POST", withQuery("/score", { model, format: "ndjson" }));
    request.send(form);
  });
}
