"""Movement where all has been still for long."""

from collections import deque

import numpy as np

from oddwatch.scoring import boxes as geometry
from oddwatch.scoring.cues.base import NO_FINDINGS, Findings, Scene
from oddwatch.scoring.cues.streaming import StreamCue
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays, Floats

CELLS = 8
"""Each way. A mover disturbs its own cell and those around it."""
NEWS_FOR_S = 10.0
"""A mover ends a stillness only after this long, so that it is not excused by its own last steps."""
LONG_S = 420.0
"""A shorter stillness is just a lull."""
RAMP_S = 120.0
GLITCH_S = 0.7
"""Briefer movement is neither news nor the end of a stillness: a switch to infrared can drag a few points."""
_NEAR = np.abs(np.subtract.outer(np.arange(CELLS), np.arange(CELLS))) <= 1


class Stillness(StreamCue):
    """How long nothing had moved near a mover's place."""

    name = "stillness"
    reason = "motion"

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        self._watched_s = 0.0
        self._moved_s = np.zeros((CELLS, CELLS))
        self._moving_s = np.zeros((CELLS, CELLS))
        self._news: deque[tuple[float, Floats]] = deque()
        self._cell_px = np.array(scene.grid.size) / CELLS

    def measure(self, observation: Observation) -> Findings:
        self._watched_s += observation.interval_s
        while self._news and self._watched_s - self._news[0][0] > NEWS_FOR_S:
            seen_s, seconds = self._news.popleft()
            self._moved_s[(seconds > 0) & (self._moving_s >= GLITCH_S)] = seen_s
            self._moving_s -= seconds
        if not observation.movers or not observation.interval_s:
            return NO_FINDINGS
        boxes = observation.movers.boxes
        columns, rows = (geometry.centres(boxes) / self._cell_px).astype(int).clip(0, CELLS - 1).T
        seconds = observation.interval_s * (_NEAR[:, rows] @ _NEAR[columns])
        self._news.append((self._watched_s, seconds))
        self._moving_s += seconds
        still_s = (self._watched_s - self._moved_s[rows, columns]) * (
            self._moving_s[rows, columns] >= GLITCH_S
        )
        return Findings(boxes, np.tanh((still_s - LONG_S) / RAMP_S), still_s)

    def describe(self, note: float) -> str:
        return f"movement after {note / 60:.0f} min of stillness here"
