"""Moving where nothing moves."""

from collections.abc import Sequence

import numpy as np

from oddwatch.scoring.cues.base import NO_FINDINGS, Cue, Findings, Scene, mover_points
from oddwatch.scoring.grid import nearby
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays

NEAR_CELLS = (1.2, 2.0)
BENEFIT_OF_DOUBT_S = 0.3
"""Every place is taken to have been visited for this long, so short footage finds none very odd."""


class Place(Cue):
    """Value: minus the log of the share of the time for which something moves at a mover's place."""

    name = reason = "place"
    usual = 2.5
    graded = False
    least_spread = 0.3

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        visited_s = nearby(tally["seconds"], *NEAR_CELLS).ravel() + BENEFIT_OF_DOUBT_S
        self._rarity = np.log((tally["watched_s"] + BENEFIT_OF_DOUBT_S) / visited_s)

    @classmethod
    def tally(cls, stretch: Sequence[Observation], scene: Scene) -> Arrays:
        cells, _, seconds = mover_points(stretch, scene.grid)
        watched_s = sum(observation.interval_s for observation in stretch)
        return {"seconds": scene.grid.count(cells, seconds), "watched_s": np.array([watched_s])}

    def measure(self, observation: Observation) -> Findings:
        movers = observation.movers
        if not movers:
            return NO_FINDINGS
        return Findings(movers.boxes, movers.mean(self._rarity[self.scene.grid.cells(movers.xy)]))

    def describe(self, note: float) -> str:
        return "moving where hardly anything moves"
