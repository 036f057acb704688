"""What the cues share that need no training, because they learn from the stream that they score."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Self

import numpy as np

from oddwatch.scoring.cues.base import Cue, Scene
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays, Floats

MEMORY_S = 600.0
"""Of time with movement in view: an empty night takes nothing away."""
LAG_S = 2.0
"""What is learned from counts only after this long, so that an incident is not its own excuse."""
STRETCH_S = 0.5
HIGH = 0.9
"""The quantile that counts as the high. What fills more than a tenth of the time is normal."""
DOUBT_MOVER_S = 15.0
"""After this much movement, about one passer-by, a value must still be e times the high to be news."""


class StreamCue(Cue):
    """Keeps all that it knows in the stream's own copy, in fixed memory. A gap takes none of it away.

    Its value is a strength, from 0 for nothing odd to 1 for all that the cue can say.
    """

    usual = 0.0
    least_spread = 0.02

    @classmethod
    def tally(cls, stretch: Sequence[Observation], scene: Scene) -> Arrays:
        return {}

    def start(self) -> Self:
        return type(self)({}, self.scene)


def strength(log_ratios: Floats, marked: float) -> Floats:
    """Three quarters at the `marked` ratio, and never 1, so that order is kept."""
    return np.tanh(log_ratios / math.log(marked))


class Highs:
    """How high a logarithm has lately been, with a margin that shrinks as more movement is seen."""

    def __init__(self) -> None:
        self._means: deque[float] = deque(maxlen=round(MEMORY_S / STRETCH_S))
        self._waiting: deque[tuple[float, float]] = deque()
        self._sum = self._stretch_s = self._stretch_mover_s = self._mover_s = 0.0
        self.level = math.inf

    def add(self, value: float, observation: Observation) -> None:
        self._sum += value * observation.interval_s
        self._stretch_s += observation.interval_s
        self._stretch_mover_s += len(observation.movers) * observation.interval_s
        if self._stretch_s < STRETCH_S:
            return
        self._waiting.append((self._sum / self._stretch_s, self._stretch_mover_s))
        self._sum = self._stretch_s = self._stretch_mover_s = 0.0
        if len(self._waiting) * STRETCH_S > LAG_S:
            mean, mover_s = self._waiting.popleft()
            self._means.append(mean)
            self._mover_s += mover_s
            self.level = float(np.quantile(self._means, HIGH)) + DOUBT_MOVER_S / self._mover_s
