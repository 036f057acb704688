"""An unusual kind of object."""

from collections.abc import Sequence

import numpy as np

from oddwatch.scoring.cues.base import Findings, ObjectCue, Scene, objects_in
from oddwatch.scoring.objects import Objects
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays, Floats, Ints

BENEFIT_OF_DOUBT = 0.5
"""Every class is taken to have been seen this often."""


def _classes(objects: Objects) -> tuple[Ints, Floats]:
    return objects.logits.argmax(axis=1), 1 / (1 + np.exp(-objects.logits.max(axis=1)))


class Kind(ObjectCue):
    """Value: how rare an object's class is in this scene, in nats, times the detector's confidence."""

    name = "kind"
    reason = "object"
    explains = "appearance"
    usual = 0.0
    graded = False
    least_spread = 0.6

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        seen = tally["seen"] + BENEFIT_OF_DOUBT
        self._rarity = np.log(seen.max() / seen)

    @classmethod
    def tally(cls, stretch: Sequence[Observation], scene: Scene) -> Arrays:
        seen = np.zeros(len(scene.class_names))
        for objects in objects_in(stretch):
            np.add.at(seen, *_classes(objects))
        return {"seen": seen}

    def measure_objects(self, objects: Objects) -> Findings:
        classes, confidence = _classes(objects)
        return Findings(objects.boxes, self._rarity[classes] * confidence, classes.astype(float))

    def describe(self, note: float) -> str:
        return f"looks like a kind of object that is rare here: {self.scene.class_names[int(note)]}"
