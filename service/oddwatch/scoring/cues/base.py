"""What every cue is."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from oddwatch.scoring.boxes import NO_BOXES, iou
from oddwatch.scoring.grid import Grid
from oddwatch.scoring.groups import NO_GROUPS
from oddwatch.scoring.objects import Objects
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays, Floats, Ints

MEMORY_S = 0.3
SAME_OBJECT_IOU = 0.3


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
    explains: ClassVar[str | None] = None
    """A vaguer reason, which this cue's replaces when both apply."""
    usual: ClassVar[float]
    """A frame's highest value in a typical scene, assumed for as long as there are no measured ones."""
    graded: ClassVar[bool] = True
    """Whether higher is odder even among normal values. If not, only what is beyond them counts."""
    needs_variety: ClassVar[bool] = True
    """Whether normal is known only after many different things have passed."""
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
    """A cue on what the networks found.

    An object's value is averaged along its track: a box that two walkers share for a moment, or a long
    stride, is odd at one tick, while a wheelchair is odd at all of them.
    """

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        self._last = NO_FINDINGS
        self._last_s = 0.0

    def start(self) -> Self:
        return copy.copy(self)

    def measure(self, observation: Observation) -> Findings | None:
        if observation.objects is None:
            return None
        findings = self.measure_objects(observation.objects) if observation.objects else NO_FINDINGS
        elapsed_s = observation.time_s - self._last_s
        if len(findings.values) and observation.interval_s and elapsed_s > 0:
            kept = math.exp(-elapsed_s / MEMORY_S)
            earlier = iou(observation.movers.carried(findings.boxes, -elapsed_s)[0], self._last.boxes)
            # A first sighting is shrunk so that it varies no more than an average does.
            values = findings.values * math.sqrt((1 - kept) / (1 + kept))
            if earlier.size:
                averaged = kept * self._last.values[earlier.argmax(axis=1)] + (1 - kept) * findings.values
                values = np.where(earlier.max(axis=1) > SAME_OBJECT_IOU, averaged, values)
            findings = Findings(
                findings.boxes, values, findings.values if findings.notes is None else findings.notes
            )
        self._last, self._last_s = findings, observation.time_s
        return findings

    @abstractmethod
    def measure_objects(self, objects: Objects) -> Findings: ...


def objects_in(stretch: Sequence[Observation]) -> list[Objects]:
    return [observation.objects for observation in stretch if observation.objects]


def mover_points(stretch: Sequence[Observation], grid: Grid) -> tuple[Ints, Floats, Floats]:
    """Every moving point's cell, velocity and weight. A mover's points together weigh the time it was seen."""
    movers = [NO_GROUPS, *(observation.movers for observation in stretch)]
    counts = np.concatenate([each.counts for each in movers])
    seconds = np.repeat([0, *(each.interval_s for each in stretch)], [len(each) for each in movers])
    return (
        grid.cells(np.concatenate([each.xy for each in movers])),
        np.concatenate([each.velocity_px_s for each in movers]),
        np.repeat(seconds / counts, counts),
    )


def moments(rows: Floats) -> Floats:
    """The sums from which `mean_and_covariance` follows."""
    extended = np.hstack([np.ones((len(rows), 1)), rows])
    return extended.T @ extended


def mean_and_covariance(sums: Floats) -> tuple[Floats, Floats]:
    sums = sums / max(sums[0, 0], 1)
    mean = sums[0, 1:]
    return mean, sums[1:, 1:] - np.outer(mean, mean)
