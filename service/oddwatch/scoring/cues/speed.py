"""Faster than things move at that place."""

from collections.abc import Sequence

import numpy as np

from oddwatch.scoring.cues.base import NO_FINDINGS, Cue, Findings, Scene, mover_points
from oddwatch.scoring.grid import nearby
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays, Floats

BINS = 48
LOG_SPEEDS = np.linspace(np.log(2), np.log(2000), BINS + 1)
"""Bin edges, for speeds in working pixels a second."""
BRISK = 0.9
"""The quantile of a place's speeds that others are compared with. A few runners in training barely move it."""
NEAR_CELLS = (1.0, 4.0)
WIDE_CELLS = (3.0, 16.0)
"""Perspective changes speeds from row to row and hardly along one, so places pool their data along rows."""
BACK_OFF_S = 2.0
RANK = 3


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


def log_speed_at(quantile: float, counts: Floats) -> Floats:
    """For each cell, a quantile of the log speeds seen there, backing off to a wider area where they are few."""
    wide = nearby(counts, *WIDE_CELLS) + BACK_OFF_S * _shares(counts.sum(axis=(0, 1)) + 1e-9)
    shares = _shares(nearby(counts, *NEAR_CELLS) + BACK_OFF_S * _shares(wide))
    bins_below = np.clip((quantile - shares.cumsum(axis=-1) + shares) / (shares + 1e-12), 0, 1).sum(axis=-1)
    return np.asarray(np.interp(bins_below, np.arange(BINS + 1), LOG_SPEEDS))


class Speed(Cue):
    """Value: the log of a mover's speed over a brisk one at its place."""

    name = reason = "speed"
    usual = 0.1
    least_spread = 0.06

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        self._brisk = log_speed_at(BRISK, tally["seconds"]).ravel()
        self._usual = log_speed_at(0.5, tally["seconds"]).ravel()

    @classmethod
    def tally(cls, stretch: Sequence[Observation], scene: Scene) -> Arrays:
        cells, velocity, seconds = mover_points(stretch, scene.grid)
        bins = np.searchsorted(LOG_SPEEDS[1:-1], np.log(np.hypot(*velocity.T) + 1e-3))
        return {"seconds": scene.grid.count(cells, seconds, bins, BINS)}

    def measure(self, observation: Observation) -> Findings:
        movers = observation.movers
        if not movers:
            return NO_FINDINGS
        cells, log_speed = self.scene.grid.cells(movers.xy), np.log(np.hypot(*movers.velocity_px_s.T) + 1e-3)
        values = movers.ranked(log_speed - self._brisk[cells], RANK)
        return Findings(movers.boxes, values, values + movers.mean(self._brisk[cells] - self._usual[cells]))

    def describe(self, note: float) -> str:
        return f"{np.exp(note):.1f} times the usual speed here"
