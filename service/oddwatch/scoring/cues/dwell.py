"""Stopping or lingering where nothing does."""

from collections.abc import Sequence

import numpy as np

from oddwatch.scoring.boxes import centres
from oddwatch.scoring.cues.base import NO_FINDINGS, Cue, Findings, Scene
from oddwatch.scoring.grid import nearby
from oddwatch.scoring.observer import Observation
from oddwatch.scoring.rests import NO_RESTS
from oddwatch.types import Arrays

NEAR_CELLS = (2.5, 2.5)
PAUSE_S = 3.0
"""A stop this short is usual anywhere."""


class Dwell(Cue):
    """Value: the log of how long a thing has stood, over how long things stand at its place."""

    name = reason = "dwell"
    usual = least_centre = 0.0
    graded = False
    least_spread = 0.2

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        seconds, waited = nearby(tally["stood"], *NEAR_CELLS).reshape(-1, 2).T
        # Over a stop, the time waited so far averages half of its length.
        self._usual_s = PAUSE_S + 2 * waited / (seconds + 1)

    @classmethod
    def tally(cls, stretch: Sequence[Observation], scene: Scene) -> Arrays:
        rests = [NO_RESTS, *(each.rests for each in stretch)]
        cells = scene.grid.cells(centres(np.concatenate([each.boxes for each in rests])))
        waited_s = np.concatenate([each.waited_s for each in rests])
        seconds = np.repeat([0, *(each.interval_s for each in stretch)], [len(each.boxes) for each in rests])
        return {"stood": np.dstack([scene.grid.count(cells, each) for each in (seconds, seconds * waited_s)])}

    def measure(self, observation: Observation) -> Findings:
        boxes, waited_s = observation.rests
        if not len(boxes):
            return NO_FINDINGS
        return Findings(
            boxes, np.log(waited_s / self._usual_s[self.scene.grid.cells(centres(boxes))]), waited_s
        )

    def describe(self, note: float) -> str:
        return f"stopped for {note:.0f} s where things don't stop for so long"
