"""Going a way that things at that place don't."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from oddwatch.scoring.cues.base import NO_FINDINGS, Cue, Findings, Scene, mover_points
from oddwatch.scoring.grid import nearby
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays, Floats, Ints

BINS = 16
SPREAD_BINS = 1.2
NEAR_CELLS = (1.5, 3.0)
BENEFIT_OF_DOUBT_S = 0.3
"""Every way is taken to have been walked for this long, so a place with little data finds none odd."""
RANK = 4
"""This many of a mover's points must go the odd way."""
WAYS = ("right", "down and right", "down", "down and left", "left", "up and left", "up", "up and right")


def _bins(velocity: Floats) -> Ints:
    return np.asarray(
        np.round(np.arctan2(velocity[:, 1], velocity[:, 0]) * BINS / (2 * np.pi)).astype(int) % BINS
    )


class Direction(Cue):
    """Value: the log of how much more often a place's main way is taken than the mover's."""

    name = reason = "direction"
    usual = 1.0
    graded = False
    least_spread = 0.3

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        seconds = gaussian_filter1d(nearby(tally["seconds"], *NEAR_CELLS), SPREAD_BINS, mode="wrap")
        seconds = seconds.reshape(-1, BINS) + BENEFIT_OF_DOUBT_S
        self._rarity = np.log(seconds.max(axis=1, keepdims=True) / seconds)

    @classmethod
    def tally(cls, stretch: Sequence[Observation], scene: Scene) -> Arrays:
        cells, velocity, seconds = mover_points(stretch, scene.grid)
        return {"seconds": scene.grid.count(cells, seconds, _bins(velocity), BINS)}

    def measure(self, observation: Observation) -> Findings:
        movers = observation.movers
        if not movers:
            return NO_FINDINGS
        bins = _bins(movers.velocity_px_s)
        rarity = self._rarity[self.scene.grid.cells(movers.xy), bins]
        x, y = np.add.reduceat(movers.velocity_px_s, movers.starts).T
        return Findings(movers.boxes, movers.ranked(rarity, RANK), np.arctan2(y, x))

    def describe(self, note: float) -> str:
        return (
            f"moving {WAYS[round(note * len(WAYS) / (2 * np.pi)) % len(WAYS)]}, against the usual flow here"
        )
