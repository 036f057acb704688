"""Motion that differs from a moment ago: MC2ST, with no look ahead."""

from collections import deque

import numpy as np

from oddwatch.scoring import boxes as geometry
from oddwatch.scoring.cues.base import NO_FINDINGS, Findings, Scene
from oddwatch.scoring.cues.streaming import StreamCue
from oddwatch.scoring.mc2st import features
from oddwatch.scoring.mc2st.windows import CHANCE, Windows
from oddwatch.scoring.observer import Observation
from oddwatch.scoring.pictures import resized
from oddwatch.scoring.steadying import relit
from oddwatch.types import Arrays, Floats, Image


class Change(StreamCue):
    """How far above chance the classifiers of a quadrant's latest window came, laid on the movers in it.

    Where nothing is tracked its classifiers rest, which saves time and leaves rain and light no way in.
    """

    name = "mc2st"
    reason = "motion"

    def __init__(self, tally: Arrays, scene: Scene) -> None:
        super().__init__(tally, scene)
        # A fixed seed gives the same footage the same scores.
        self._windows = Windows("random", np.random.default_rng(0))
        self._before: Image | None = None
        self._changes: deque[Floats] = deque(maxlen=features.GATE_FRAMES)
        self._accuracies: Floats = np.full(4, CHANCE)
        self._middle = np.array(scene.grid.size) / 2

    def measure(self, observation: Observation) -> Findings:
        assert observation.grey is not None
        before, self._before = self._before, resized(observation.grey, features.SIZE)
        if before is None or not observation.interval_s:
            self._windows.interrupt()
            self._changes.clear()
            self._accuracies = np.full(4, CHANCE)
            return NO_FINDINGS
        self._changes.append(features.difference(relit(before, self._before), self._before))
        sample = features.gated(self._changes[-1], features.moving_cells(self._changes))
        boxes = observation.movers.boxes
        if (accuracies := self._windows.add(sample, judge=bool(len(boxes)))) is not None:
            self._accuracies = accuracies
        if not len(boxes):
            return NO_FINDINGS
        quadrants = (geometry.centres(boxes) >= self._middle) @ np.array([1, 2])
        busy = np.unique(quadrants)
        hulls = np.stack([geometry.hull(boxes[quadrants == each]) for each in busy])
        return Findings(hulls, (self._accuracies[busy] - CHANCE) / (1 - CHANCE))

    def describe(self, note: float) -> str:
        return "the motion here differs from a moment ago"
