"""Looks, or moves, unlike what the autoencoders and their mixtures learned (GMM-DAE, eq. 14)."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from oddwatch.scoring.boxes import NO_BOXES, sizes
from oddwatch.scoring.cues.base import (
    NO_FINDINGS,
    Findings,
    ObjectCue,
    Scene,
    mean_and_covariance,
    moments,
    objects_in,
)
from oddwatch.scoring.objects import NO_OBJECTS, TERMS, Objects
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays, Floats

TAIL = 2.0
"""Log-likelihoods have heavy tails, so a term grows only logarithmically past this many deviations."""


class GmmDae(ObjectCue):
    """Value: the mean of an object's four terms, each standardised on normal footage."""

    name = "gmm_dae"
    reason = "appearance"
    usual = 1.0
    least_spread = 0.25
    terms: ClassVar[tuple[int, ...]] = (0, 1, 2, 3)

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        self._mean, covariance = mean_and_covariance(tally["moments"])
        self._deviation = np.sqrt(covariance.diagonal().clip(1e-6))

    @classmethod
    def tally(cls, stretch: Sequence[Observation], scene: Scene) -> Arrays:
        terms = [objects.terms for objects in objects_in(stretch) if objects.terms.size]
        return {"moments": moments(np.concatenate([NO_OBJECTS.terms, *terms]))}

    def standardised(self, terms: Floats) -> Floats:
        return (terms - self._mean) / self._deviation

    def measure_objects(self, objects: Objects) -> Findings:
        if not objects.terms.size:
            return NO_FINDINGS
        terms = TAIL * np.arcsinh(self.standardised(objects.terms)[:, self.terms] / TAIL)
        return Findings(objects.boxes, terms.mean(axis=1), np.take(self.terms, terms.argmax(axis=1)))

    def describe(self, note: float) -> str:
        verb = "moves" if TERMS[int(note)].startswith("motion") else "looks"
        return f"{verb} unlike anything seen here"


class MoverGmmDae(GmmDae):
    """On the boxes of movers, which merge and split, so that normal ones differ for no reason."""

    name, graded = "mover_gmm_dae", False

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        self._usual_log_area = mean_and_covariance(tally["log_areas"])[0][0]

    @classmethod
    def tally(cls, stretch: Sequence[Observation], scene: Scene) -> Arrays:
        boxes = np.concatenate([NO_BOXES, *(objects.boxes for objects in objects_in(stretch))])
        return super().tally(stretch, scene) | {"log_areas": moments(_log_areas(boxes)[:, None])}

    def measure_objects(self, objects: Objects) -> Findings:
        # A head or a leg that moves apart from its body looks like nothing known, and is nothing odd.
        return super().measure_objects(objects[_log_areas(objects.boxes) >= self._usual_log_area])


def _log_areas(boxes: Floats) -> Floats:
    return np.asarray(np.log(sizes(boxes).prod(axis=1)))


class AppearancePsnr(GmmDae):
    name, terms = TERMS[0], (0,)


class MotionPsnr(GmmDae):
    name, terms, reason = TERMS[1], (1,), "motion"


class AppearanceLikelihood(GmmDae):
    name, terms = TERMS[2], (2,)


class MotionLikelihood(GmmDae):
    name, terms, reason = TERMS[3], (3,), "motion"
