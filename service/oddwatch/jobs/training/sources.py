"""What the training footage is like, and its frames."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np

from oddwatch.errors import SourceError, TrainingError
from oddwatch.scoring.grid import same_shape
from oddwatch.types import Frame, Progress, Size
from oddwatch.video.sources import Clip

MIN_FOOTAGE_S = 10.0
SAMPLE_FRAMES = 30
RETRY_S = 2.0
RETRIES = 15
"""A camera that stays away for this many tries has given all that it will."""


def size_and_rate(clips: Sequence[Clip]) -> tuple[Size, float]:
    """Those that most frames have."""
    sizes: Counter[Size] = Counter()
    rates: Counter[float] = Counter()
    examples: dict[Size, str] = {}
    for clip in clips:
        with closing(frame for frame in clip.frames()) as frames:
            seen = [(frame.time_s, frame.picture.size) for frame in islice(frames, SAMPLE_FRAMES)]
        if len(seen) > 1 and (interval_s := float(np.median(np.diff([time_s for time_s, _ in seen])))) > 0:
            sizes[seen[0][1]] += clip.expected_frames or len(seen)
            rates[float(f"{1 / interval_s:.4g}")] += clip.expected_frames or len(seen)
            examples[seen[0][1]] = clip.name
    if not sizes:
        raise TrainingError(
            f"single pictures are too little to learn from; give at least {MIN_FOOTAGE_S:.0f} s of video"
        )
    size = sizes.most_common(1)[0][0]
    for other, name in examples.items():
        if not same_shape(other, size):
            raise TrainingError(
                f"{name} is {other.width}×{other.height} and most of the footage {size.width}×{size.height}, "
                "so they are not one view; leave it out, or turn it upright"
            )
    return size, rates.most_common(1)[0][0]


def counted(
    clips: Sequence[Clip], camera_s: float, progress: Progress, note: Callable[[str], None]
) -> Iterator[tuple[Clip, Iterator[Frame]]]:
    stage, done = "Watching the footage", 0
    total = (
        sum(clip.expected_frames or 0 for clip in clips) if all(c.expected_frames for c in clips) else None
    )

    def frames(clip: Clip) -> Iterator[Frame]:
        nonlocal done
        for frame in watched(clip, camera_s, note) if clip.live else clip.frames():
            done += 1
            progress(stage, done, total)
            yield frame

    yield from ((clip, frames(clip)) for clip in clips)
    progress(stage, done, done)


def watched(
    camera: Clip, duration_s: float, note: Callable[[str], None], sleep: Callable[[float], None] = time.sleep
) -> Iterator[Frame]:
    """So many seconds of a camera, over as many connections as it takes."""
    seen_s, failures = 0.0, 0
    while failures < RETRIES:
        start_s = seen_s
        try:
            for frame in camera.frames():
                seen_s = start_s + frame.time_s
                if seen_s >= duration_s:
                    return
                yield replace(frame, time_s=seen_s, after_gap=frame.after_gap or not frame.time_s)
        except SourceError as error:
            if seen_s > start_s:
                note(f"{error}; connecting again")
        failures = 0 if seen_s > start_s else failures + 1
        sleep(RETRY_S)
    note(f"{camera.name} did not come back; learning from the {seen_s:.0f} s that it gave")
