"""The ring of recent frames, and the dynamic image that sums them up."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from oddwatch.types import Floats, Image

RING_FRAMES = 10
MAX_RATE_HZ = 30.0
TICK_SLACK = 0.7
"""A frame is taken for a tick once this share of the interval has passed, so that jitter skips none."""
MAX_SLACK_S = 0.045


def rank_weights(count: int) -> Floats:
    """Approximate rank pooling (GMM-DAE, eq. 1). Oldest frame first; the weights sum to zero."""
    steps = np.arange(1, count + 1)
    return np.cumsum(((2 * steps - count - 1) / steps)[::-1])[::-1]


def dynamic_image(frames: Sequence[Image], area: tuple[slice, slice] = np.s_[:, :]) -> Floats:
    """Summarise motion. Each frame is taken at the newest one's brightness, so flicker leaves no mark."""
    levels = np.array([cv2.mean(frame)[0] + 1 for frame in frames])
    total = np.zeros(frames[0][area].shape, np.float32)
    for frame, weight in zip(frames, rank_weights(len(frames)) * levels[-1] / levels, strict=True):
        cv2.addWeighted(total, 1, frame[area], weight, 0, total, cv2.CV_32F)
    return total


class Ticker:
    """Picks frames at about a given rate, by their timestamps."""

    def __init__(self, rate_hz: float) -> None:
        self._interval_s = 1 / rate_hz
        self._last_s = -np.inf

    def due(self, time_s: float, slowdown: int = 1) -> bool:
        slack_s = min((1 - TICK_SLACK) * self._interval_s, MAX_SLACK_S)
        due = time_s - self._last_s >= slowdown * self._interval_s - slack_s
        if due:
            self._last_s = time_s
        return due


class Ring:
    def __init__(self, rate_hz: float) -> None:
        self._offsets_s = np.arange(RING_FRAMES)[::-1] / rate_hz
        self._frames: deque[tuple[float, Image]] = deque(maxlen=int(RING_FRAMES / TICK_SLACK))

    def add(self, time_s: float, grey: Image) -> None:
        self._frames.append((time_s, grey))

    def frames(self) -> list[Image]:
        """The frames nearest to the last ten ticks, oldest first. A short history repeats its first."""
        times_s = np.array([time_s for time_s, _ in self._frames])
        # A tick midway between two frames goes to the older, whichever way a clock has rounded.
        ticks_s = times_s[-1] - self._offsets_s - 0.002
        return [self._frames[index][1] for index in np.abs(ticks_s[:, None] - times_s).argmin(axis=1)]
