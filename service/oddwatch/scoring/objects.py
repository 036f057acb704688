"""What goes to the networks, and what they say of each object."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from oddwatch.scoring.boxes import NO_BOXES, covered, iou, within
from oddwatch.types import Box, Floats, Image

TERMS = ("appearance_psnr", "motion_psnr", "appearance_likelihood", "motion_likelihood")

SCENERY_AFTER_S = 2.0
STILL_AFTER_S, STILL_IOU = 0.2, 0.85
"""A box that has stayed this exactly for this long is standing, though it may be too soon to call it scenery."""
SOME_MOTION, ALL_MOTION = 0.15, 0.45
"""How much of a box movers must cover: if the box has moved, and if it has not, or nobody can tell yet."""
SAME_BOX_IOU = 0.7
MAX_REMEMBERED = 256
NO_SIGHT: Floats = np.zeros(4)


@dataclass(frozen=True, slots=True)
class Request:
    ring: list[Image]
    picture: Image | None
    """The frame at the detector's size, where there is a detector."""
    boxes: Floats
    """Where things are moving, which stands in for a detector."""
    window: Box = (0, 0, 0, 0)
    """The part of `picture` in which to look."""


@dataclass(frozen=True, slots=True)
class Objects:
    """One row an object, in working pixels."""

    boxes: Floats
    logits: Floats
    """The detector's log-odds for each class; no columns without a detector."""
    patches: Image
    """Its appearance and its dynamic image: objects × 2 × side × side."""
    terms: Floats
    """The four `TERMS` of GMM-DAE, signed so that higher is odder; no columns before it is trained."""

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))


NO_OBJECTS = Objects(NO_BOXES, np.empty((0, 0)), np.empty((0, 2, 0, 0), np.uint8), np.empty((0, len(TERMS))))


class Scenery:
    """Tells the objects that move from those that stand, even while somebody passes in front of them.

    A car is judged as it drives in, then by how long it stays, and never again for being detected.
    """

    def __init__(self) -> None:
        self._start_s = np.inf
        self._last_sight = NO_SIGHT
        self._boxes = NO_BOXES
        self._first_s: Floats = np.empty(0)
        self._looks: Floats = np.empty(0)
        self._misses: Floats = np.empty(0)

    def without(self, objects: Objects, movers: Floats, sight: Floats, time_s: float) -> Objects:
        """`sight` is the box in which the detector saw things whole. Of the rest nothing is learned."""
        objects = objects[within(objects.boxes, sight)]
        self._start_s = min(self._start_s, time_s)
        ious, ages_s = iou(objects.boxes, self._boxes), time_s - self._first_s
        doubtful = ((ious > STILL_IOU) & (ages_s > STILL_AFTER_S)).any(axis=1)
        doubtful |= ~within(objects.boxes, self._last_sight) | (time_s - self._start_s < STILL_AFTER_S)
        self._last_sight = sight
        moving = covered(objects.boxes, movers) >= np.where(doubtful, ALL_MOTION, SOME_MOTION)
        same = ious > SAME_BOX_IOU
        seen, new = same.any(axis=0), ~same.any(axis=1)
        # Misses count looks, not seconds, since the detector rests while nothing moves. The longer a thing
        # has stood, the longer it may be hidden.
        self._looks = self._looks + seen
        self._misses = np.where(seen, 0, self._misses + within(self._boxes, sight))
        settled = (same & (ages_s > SCENERY_AFTER_S) & (self._looks > 3)).any(axis=1)
        kept = self._misses <= 2 * self._looks
        count = np.count_nonzero(new)
        self._boxes = np.concatenate([self._boxes[kept], objects.boxes[new]])[:MAX_REMEMBERED]
        self._first_s = np.concatenate([self._first_s[kept], np.full(count, time_s)])[:MAX_REMEMBERED]
        self._looks = np.concatenate([self._looks[kept], np.zeros(count)])[:MAX_REMEMBERED]
        self._misses = np.concatenate([self._misses[kept], np.zeros(count)])[:MAX_REMEMBERED]
        return objects[moving & ~settled]
