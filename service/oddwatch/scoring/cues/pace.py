"""Faster than the others."""

import math

import numpy as np

from oddwatch.scoring import boxes as geometry
from oddwatch.scoring.cues.base import NO_FINDINGS, Findings, Scene
from oddwatch.scoring.cues.streaming import MEMORY_S, StreamCue, strength
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays

BANDS = 8
"""Perspective changes speeds from row to row, so a mover is compared with those at its own height."""
LOG_SPEEDS = np.linspace(math.log(2), math.log(2000), 140)
RANK = 3
MARKED = 3.0
"""A run is about three times a walk."""
_NEAR = np.exp(-0.5 * np.subtract.outer(np.arange(BANDS), np.arange(BANDS)) ** 2)


class Pace(StreamCue):
    """A mover's speed over the median of all so far, this moment's too: it can judge from the first frames."""

    name = "pace"
    reason = "speed"

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        self._seconds = np.zeros((BANDS, len(LOG_SPEEDS)))

    def measure(self, observation: Observation) -> Findings:
        movers = observation.movers
        if not movers:
            return NO_FINDINGS
        log_speeds = np.log(movers.ranked(np.hypot(*movers.velocity_px_s.T), RANK) + 1e-3)
        heights = geometry.centres(movers.boxes)[:, 1] / self.scene.grid.size.height
        bands = (heights * BANDS).astype(int).clip(0, BANDS - 1)
        bins = np.searchsorted((LOG_SPEEDS[1:] + LOG_SPEEDS[:-1]) / 2, log_speeds)
        self._seconds *= math.exp(-observation.interval_s / MEMORY_S)
        np.add.at(self._seconds, (bands, bins), observation.interval_s)
        slower = (_NEAR @ self._seconds).cumsum(axis=1)
        medians = LOG_SPEEDS[(slower < slower[:, -1:] / 2).sum(axis=1)]
        log_ratios = log_speeds - medians[bands]
        return Findings(movers.boxes, strength(log_ratios, MARKED), log_ratios)

    def describe(self, note: float) -> str:
        return f"{math.exp(note):.1f} times the speed of others so far"
