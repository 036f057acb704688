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
OTHER_AXIS = 0.02
RANK = 3
"""A mover's speed is that of its third fastest point, since one or two may have slipped."""
BODY_POINTS = 12
LIMB_DOUBT = 0.1
"""A group of fewer points than a body has may be a swinging leg, and must be faster to count as much."""


def _log_speed_and_across(velocity: Floats) -> tuple[Floats, Floats]:
    """The second is 1 for motion along a row, and 0 for motion along a column."""
    squares = velocity**2 + 1e-6
    total = squares[:, 0] + squares[:, 1]
    return np.log(total) / 2, squares[:, 0] / total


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
    needs_variety = False

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        across, along = tally["across"], tally["along"]
        both = across + along
        brisk = log_speed_at(BRISK, both).ravel()
        # Motion into the picture is foreshortened, so each axis has speeds of its own. Each rests on less
        # data than the two together, so it counts for half.
        self._across, self._along = (
            (brisk + log_speed_at(BRISK, axis + OTHER_AXIS * both).ravel()) / 2 for axis in (across, along)
        )
        self._brisk_over_usual = brisk - log_speed_at(0.5, both).ravel()

    @classmethod
    def tally(cls, stretch: Sequence[Observation], scene: Scene) -> Arrays:
        cells, velocity, seconds = mover_points(stretch, scene.grid)
        log_speed, across = _log_speed_and_across(velocity)
        bins = np.searchsorted(LOG_SPEEDS[1:-1], log_speed)
        return {
            "across": scene.grid.count(cells, seconds * (across > 0.5), bins, BINS),
            "along": scene.grid.count(cells, seconds * (across <= 0.5), bins, BINS),
        }

    def measure(self, observation: Observation) -> Findings:
        movers = observation.movers
        if not movers:
            return NO_FINDINGS
        cells = self.scene.grid.cells(movers.xy)
        log_speed, across = _log_speed_and_across(movers.velocity_px_s)
        brisk = across * self._across[cells] + (1 - across) * self._along[cells]
        values = movers.ranked(log_speed - brisk, RANK)
        doubt = LIMB_DOUBT * np.log(np.maximum(BODY_POINTS / movers.counts, 1))
        return Findings(movers.boxes, values - doubt, values + movers.mean(self._brisk_over_usual[cells]))

    def describe(self, note: float) -> str:
        return f"{np.exp(note):.1f} times the usual speed here"
