"""What every cue is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from oddwatch.scoring.boxes import NO_BOXES
from oddwatch.scoring.grid import Grid
from oddwatch.scoring.groups import pooled
from oddwatch.scoring.objects import Objects
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays, Floats, Ints


class Findings(NamedTuple):
    """How odd each thing is to one cue, in the cue's own unit. Higher is odder."""

    boxes: Floats
    values: Floats
    notes: Floats | None = None
    """One number a thing, for `describe`. The values, if left out."""


NO_FINDINGS = Findings(NO_BOXES, np.empty(0))


@dataclass(frozen=True, slots=True)
class Scene:
    grid: Grid
    class_names: Sequence[str] = ()


class Cue(ABC):
    """One way of being odd.

    A cue learns by tallying: `tally` turns a stretch of normal footage into arrays, and the arrays of many
    stretches are added up. So it learns in fixed memory, leaving footage out for calibration is a matter of
    not adding it, and the sum is all that a bundle has to store.
    """

    name: ClassVar[str]
    reason: ClassVar[str]
    usual: ClassVar[float]
    """A frame's highest value in a typical scene, assumed for as long as there are no measured ones."""
    least_centre: ClassVar[float] = -np.inf
    """No value below this is unusual, however quiet the training footage."""
    least_spread: ClassVar[float]
    """The smallest difference in value that means anything, however regular the training footage."""

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        self.scene = scene

    @classmethod
    @abstractmethod
    def tally(cls, stretch: Sequence[Observation], scene: Scene) -> Arrays: ...

    def start(self) -> Self:
        """The cue for one new stream. One that keeps state from frame to frame returns a fresh copy."""
        return self

    @abstractmethod
    def measure(self, observation: Observation) -> Findings | None:
        """None if this tick brings no news, so that the last findings hold."""

    @abstractmethod
    def describe(self, note: float) -> str: ...


class ObjectCue(Cue):
    """A cue on what the networks found."""

    def measure(self, observation: Observation) -> Findings | None:
        objects = observation.objects
        return None if objects is None else self.measure_objects(objects) if len(objects) else NO_FINDINGS

    @abstractmethod
    def measure_objects(self, objects: Objects) -> Findings: ...


def objects_in(stretch: Sequence[Observation]) -> list[Objects]:
    return [observation.objects for observation in stretch if observation.objects]


def mover_points(stretch: Sequence[Observation], grid: Grid) -> tuple[Ints, Floats, Floats]:
    """Every moving point's cell, velocity and weight. A mover's points together weigh the time it was seen."""
    movers, seconds = pooled([(observation.movers, observation.interval_s) for observation in stretch])
    return grid.cells(movers.xy), movers.velocity_px_s, seconds


def moments(rows: Floats) -> Floats:
    """The sums from which `mean_and_covariance` follows."""
    extended = np.hstack([np.ones((len(rows), 1)), rows])
    return extended.T @ extended


def mean_and_covariance(sums: Floats) -> tuple[Floats, Floats]:
    sums = sums / max(sums[0, 0], 1)
    mean = sums[0, 1:]
    return mean, sums[1:, 1:] - np.outer(mean, mean)
