"""The speed cue, learning from the stream as it goes."""

import math
from dataclasses import replace

from oddwatch.scoring.cues.base import NO_FINDINGS, Findings, Scene
from oddwatch.scoring.cues.speed import Speed
from oddwatch.scoring.cues.streaming import LAG_S, MEMORY_S, Highs, StreamCue, strength
from oddwatch.scoring.observer import Observation
from oddwatch.types import Arrays

GROWTH = 0.2
MAX_LESSON_S = 30.0
"""Rebuilding the cue is dear, so it waits until there is a fifth more to learn from, or this much."""
MARKED = 1.5


class LearningSpeed(StreamCue):
    """What `Speed` finds, beyond what it has lately found in footage that it had not yet learned from."""

    name = reason = "speed"

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        self._tally = Speed.tally([], scene)
        self._speed: Speed | None = None
        self._highs = Highs()
        self._unlearned: list[Observation] = []
        self._unlearned_s = self._learned_s = 0.0

    def measure(self, observation: Observation) -> Findings:
        if not observation.movers or not observation.interval_s:
            return NO_FINDINGS
        self._learn(observation)
        if self._speed is None:
            return NO_FINDINGS
        findings = self._speed.measure(observation)
        if not len(findings.values):
            return NO_FINDINGS
        self._highs.add(max(float(findings.values.max()), Speed.usual), observation)
        if findings.values.max() <= self._highs.level:
            return NO_FINDINGS
        return findings._replace(values=strength(findings.values - self._highs.level, MARKED))

    def _learn(self, observation: Observation) -> None:
        self._unlearned.append(replace(observation, grey=None))
        self._unlearned_s += observation.interval_s
        lesson_s = min(max(GROWTH * self._learned_s, 1.0), MAX_LESSON_S)
        if self._unlearned_s < lesson_s + LAG_S:
            return
        count = math.ceil(len(self._unlearned) * lesson_s / self._unlearned_s)
        lesson, self._unlearned = Speed.tally(self._unlearned[:count], self.scene), self._unlearned[count:]
        self._unlearned_s = sum(each.interval_s for each in self._unlearned)
        self._learned_s += lesson_s
        kept = math.exp(-lesson_s / MEMORY_S)
        self._tally = {name: kept * self._tally[name] + added for name, added in lesson.items()}
        self._speed = Speed(self._tally, self.scene)

    def describe(self, note: float) -> str:
        assert self._speed
        return self._speed.describe(note)
