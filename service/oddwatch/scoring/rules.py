"""What a user has said about one camera. Places are in fractions of the picture's width and height."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oddwatch.types import Floats

Polygon = tuple[tuple[float, float], ...]

VERDICT_MARGIN = 0.03
VERDICT_HEADROOM = 1.5
"""The same thing never scores quite the same twice; something with this much more evidence is not the same."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """An event was called real, or normal. That holds for its reason, within its extent."""

    reason: str
    box: tuple[float, float, float, float]
    peak_score: float
    real: bool

    def covers(self, xy: Floats) -> NDArray[np.bool_]:
        box = np.array(self.box)
        return np.asarray(((xy >= box[:2] - VERDICT_MARGIN) & (xy <= box[2:] + VERDICT_MARGIN)).all(axis=1))


@dataclass(frozen=True, slots=True)
class Rules:
    sensitivity: float = 0.0
    """From -1, which asks for twice the evidence, to 1, which asks for half."""
    ignored: tuple[Polygon, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    """Oldest first. Where two disagree, the later one holds."""

    def ignores(self, xy: Floats) -> NDArray[np.bool_]:
        """Which points lie in an ignored zone, by the even-odd rule."""
        inside = np.zeros(len(xy), bool)
        x, y = xy[:, :1], xy[:, 1:]
        for polygon in self.ignored:
            (x0, y0), (x1, y1) = np.array(polygon).T, np.roll(polygon, 1, axis=0).T
            crossed = ((y0 > y) != (y1 > y)) & (((x - x0) * (y1 - y0) < (x1 - x0) * (y - y0)) == (y1 > y0))
            inside |= crossed.sum(axis=1) % 2 == 1
        return inside

    def excuses(self, reason: str, xy: Floats, odds: Floats) -> NDArray[np.bool_]:
        """Which things were called normal for this reason. `odds` is their evidence over the threshold."""
        normal = np.zeros(len(xy), bool)
        for verdict in self.verdicts:
            if verdict.reason == reason and verdict.real:
                normal &= ~verdict.covers(xy)
            elif verdict.reason == reason:
                alike = odds * (1 - verdict.peak_score) <= VERDICT_HEADROOM * verdict.peak_score
                normal |= verdict.covers(xy) & alike
        return normal


NO_RULES = Rules()
