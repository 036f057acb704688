"""Geometry on arrays of boxes, one row each: left, top, right, bottom."""

import numpy as np
from numpy.typing import NDArray

from oddwatch.types import Floats

NO_BOXES: Floats = np.empty((0, 4), np.float32)


def centres(boxes: Floats) -> Floats:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def sizes(boxes: Floats) -> Floats:
    return boxes[:, 2:] - boxes[:, :2]


def hull(boxes: Floats) -> Floats:
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def _shared_areas(first: Floats, second: Floats) -> tuple[Floats, Floats, Floats]:
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    np.maximum(sides, 0, out=sides)
    return sides[..., 0] * sides[..., 1], sizes(first).prod(axis=1)[:, None], sizes(second).prod(axis=1)


def iou(first: Floats, second: Floats) -> Floats:
    """Intersection over union, for every pair."""
    shared, area, other_area = _shared_areas(first, second)
    return shared / (area + other_area - shared + 1e-9)


def overlap(first: Floats, second: Floats) -> Floats:
    """The share of the smaller box that lies in the larger, for every pair."""
    shared, area, other_area = _shared_areas(first, second)
    return shared / (np.minimum(area, other_area) + 1e-9)


def covered(boxes: Floats, others: Floats) -> Floats:
    """The share of each box that the others cover, counting twice where they overlap."""
    shared, area, _ = _shared_areas(boxes, others)
    return np.asarray((shared / (area + 1e-9)).sum(axis=1))


def within(boxes: Floats, area: Floats) -> NDArray[np.bool_]:
    return np.asarray(((boxes[:, :2] >= area[:2]) & (boxes[:, 2:] <= area[2:])).all(axis=1))


def contains(boxes: Floats, xy: Floats) -> NDArray[np.bool_]:
    """Boxes × points."""
    x, y = xy.T
    return (x >= boxes[:, :1]) & (y >= boxes[:, 1:2]) & (x <= boxes[:, 2:3]) & (y <= boxes[:, 3:])
