"""Stopping or lingering where nothing does."""

from collections.abc import Sequence

import numpy as np

from oddwatch.scoring.cues.base import NO_FINDINGS, Cue, Findings, Scene
from oddwatch.scoring.grid import nearby
from oddwatch.scoring.groups import pooled
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays

NEAR_CELLS = (2.5, 2.5)
PAUSE_S = 2.0
"""A stop this short is usual anywhere."""


class Dwell(Cue):
    """Value: the log of how long a thing has stood, over how long things stand at its place."""

    name = reason = "dwell"
    usual = least_centre = 0.0
    least_spread = 0.15

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        seconds, waited = nearby(tally["stood"], *NEAR_CELLS).reshape(-1, 2).T
        # Over a stop, the time waited so far averages half of its length.
        self._usual_s = PAUSE_S + 2 * waited / (seconds + 1)

    @classmethod
    def tally(cls, stretch: Sequence[Observation], scene: Scene) -> Arrays:
        points, seconds = pooled([(each.resting, each.interval_s) for each in stretch])
        cells, waited_s = scene.grid.cells(points.xy), points.spot_s
        return {
            "stood": np.dstack(
                [scene.grid.count(cells, seconds), scene.grid.count(cells, seconds * waited_s)]
            )
        }

    def measure(self, observation: Observation) -> Findings:
        resting = observation.resting
        if not resting:
            return NO_FINDINGS
        waited_s = resting.ranked(resting.spot_s, 3)
        usual_s = resting.mean(self._usual_s[self.scene.grid.cells(resting.xy)])
        return Findings(resting.boxes, np.log(waited_s / usual_s), waited_s)

    def describe(self, note: float) -> str:
        return f"stopped for {note:.0f} s where things don't stop for so long"
