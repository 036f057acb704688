"""Whether a source still looks like what a model learned."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oddwatch.errors import ModelError, SettingsError, SourceError
from oddwatch.jobs.model import warn
from oddwatch.scoring import drift
from oddwatch.store import bundles
from oddwatch.types import Box, Progress, Size, no_progress
from oddwatch.video.sources import Clip, open_source

CAMERA_S = 60.0


@dataclass(frozen=True, slots=True)
class Report:
    drift: drift.Drift
    size: Size
    """The source's."""

    @property
    def boxes(self) -> list[Box]:
        places = (self.drift.places * (*self.size, *self.size)).round().astype(int).tolist()
        return [(left, top, right, bottom) for left, top, right, bottom in places]

    def to_json(self) -> dict[str, Any]:
        found, test = self.drift, self.drift.test
        return {
            "verdict": found.verdict,
            "changed_share": round(found.share, 3),
            "light": round(found.light, 2),
            "boxes": [list(box) for box in self.boxes],
            "accuracy": round(test.accuracy, 3),
            "independent_samples": round(test.n, 1),
            "p_value": float(f"{test.p_value:.2g}"),
        }


def check_drift(
    source: str | Path | Sequence[Clip],
    bundle: str | Path,
    *,
    fps: float | None = None,
    camera_s: float = CAMERA_S,
    progress: Progress = no_progress,
    note: Callable[[str], None] = warn,
) -> Report:
    """All of a source's clips are taken together. A camera URL is watched for `camera_s` seconds."""
    least_s = drift.MIN_LOOKS * drift.EVERY_S
    if not least_s <= camera_s < math.inf:
        raise SettingsError(f"a camera must be watched for {least_s:g} s or more, not {camera_s:g} s")
    learned = bundles.read(Path(bundle).expanduser())
    if learned.size is None or not drift.comparable(learned.sample):
        raise ModelError(f"{bundle}: the bundle holds no usable sample of its footage; train it again")
    clips = (
        open_source(source, fps=fps, fallback_fps=learned.rate_hz)
        if isinstance(source, str | Path)
        else source
    )
    total = sum(clip.expected_frames or 0 for clip in clips) or None
    sampler, size, done = drift.Sampler(), learned.size, 0
    for clip in clips:
        last_s = 0.0
        for frame in clip.frames():
            if clip.live and frame.time_s >= camera_s:
                break
            sampler.add_picture(frame.picture.grey(learned.size), frame.time_s - last_s)
            last_s, size, done = frame.time_s, frame.picture.size, done + 1
            progress("Watching the footage", done, total)
        for text in clip.notes:
            note(text)
    sample = sampler.arrays()
    if not drift.comparable(sample):
        raise SourceError(f"{clips[0].name}: too short to compare; give {least_s:g} s of footage or more")
    return Report(drift.compare(learned.sample, sample), size)
