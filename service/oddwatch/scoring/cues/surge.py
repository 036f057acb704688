"""More motion than the stream has shown."""

import math

import numpy as np

from oddwatch.scoring.cues.base import NO_FINDINGS, Findings, Scene
from oddwatch.scoring.cues.streaming import Highs, StreamCue, strength
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays

MARKED = 2.0


class Surge(StreamCue):
    """Motion energy over its high so far, laid on the fastest movers.

    The energy is the sum of the movers' squared speeds, which light, rain and a shaking mount don't add to.
    """

    name = "surge"
    reason = "motion"

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        self._highs = Highs()

    def measure(self, observation: Observation) -> Findings:
        movers = observation.movers
        if not movers:
            return NO_FINDINGS
        energies = movers.mean(np.hypot(*movers.velocity_px_s.T)) ** 2
        log_energy = math.log1p(energies.sum())
        self._highs.add(log_energy, observation)
        if log_energy <= self._highs.level:
            return NO_FINDINGS
        log_ratios = np.full(len(movers), log_energy - self._highs.level)
        return Findings(movers.boxes[np.argsort(-energies)], strength(log_ratios, MARKED), log_ratios)

    def describe(self, note: float) -> str:
        return f"{math.exp(note):.1f} times the most motion that is usual so far"
