"""Wider than things are at that distance, as a cart or a wheelchair is among walkers."""

from collections.abc import Sequence

import numpy as np

from oddwatch.scoring.boxes import NO_BOXES, sizes
from oddwatch.scoring.cues.base import Findings, ObjectCue, Scene, moments, objects_in
from oddwatch.scoring.objects import Objects
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays, Floats

MIN_OBJECTS = 30
RIDGE = np.diag([1e-6, 0.1, 0.1])
"""Keeps the curve flat over rows where no object was seen."""


def _row_and_width(boxes: Floats, scene: Scene) -> Floats:
    row = boxes[:, 3] / scene.grid.size.height - 0.5
    return np.stack([row, row**2, np.log(sizes(boxes)[:, 0])], axis=1)


class Width(ObjectCue):
    """Value: the log of an object's width over the usual one for the row on which it stands."""

    name = "width"
    reason = "appearance"
    usual = 0.3
    least_spread = 0.08

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        sums = tally["moments"]
        self._knows = sums[0, 0] >= MIN_OBJECTS
        self._curve = np.linalg.solve(sums[:3, :3] + RIDGE, sums[:3, 3])

    @classmethod
    def tally(cls, stretch: Sequence[Observation], scene: Scene) -> Arrays:
        boxes = np.concatenate([NO_BOXES, *(objects.boxes for objects in objects_in(stretch))])
        return {"moments": moments(_row_and_width(boxes, scene))}

    def measure_objects(self, objects: Objects) -> Findings:
        rows = _row_and_width(objects.boxes, self.scene)
        return Findings(
            objects.boxes, (rows[:, 2] - self._curve[0] - rows[:, :2] @ self._curve[1:]) * self._knows
        )

    def describe(self, note: float) -> str:
        return f"{np.exp(note):.1f} times as wide as what usually passes here"
