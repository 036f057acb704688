"""Groups of points that are near each other and move alike. A lone point is noise, rain or a moth."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from oddwatch.scoring.boxes import NO_BOXES, contains
from oddwatch.scoring.tracks import Points
from oddwatch.types import Floats, Ints

NEAR_PX = 12.0
ALIKE_SHARE = 0.2
ALIKE_PX_S = 1.0
MIN_POINTS = 4
MARGIN_PX = 3.0


@dataclass(frozen=True, slots=True)
class Groups:
    """The points, sorted by group, and for each group its box and where its points start."""

    xy: Floats
    velocity_px_s: Floats
    boxes: Floats
    starts: Ints
    counts: Ints

    def __len__(self) -> int:
        return len(self.boxes)

    def mean(self, values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, self.starts) / self.counts)

    def carried(self, boxes: Floats, seconds: float) -> tuple[Floats, NDArray[np.bool_]]:
        """Other boxes, moved with the points that are inside them, and whether each has any."""
        inside = contains(boxes, self.xy).astype(np.float32)
        counts = inside.sum(axis=1)
        velocity = inside @ self.velocity_px_s / np.maximum(counts, 1)[:, None]
        return boxes + np.hstack([velocity, velocity]) * seconds, counts > 0

    def ranked(self, values: Floats, rank: int) -> Floats:
        """Each group's value of this rank, counted from its highest as 1."""
        order = np.lexsort((-values, np.repeat(self.starts, self.counts)))
        return values[order[self.starts + np.minimum(rank, self.counts) - 1]]


NO_GROUPS = Groups(NO_BOXES[:, :2], NO_BOXES[:, :2], NO_BOXES, np.empty(0, int), np.empty(0, int))


def _components(count: int, one: Ints, other: Ints) -> Ints:
    """Each node's lowest connected node. SciPy's own spends longer on its checks than this does in all."""
    labels = np.arange(count)
    while len(one):
        np.minimum.at(labels, np.maximum(one, other), np.minimum(one, other))
        while ((higher := labels[labels]) != labels).any():
            labels = higher
        one, other = labels[one], labels[other]
        apart = np.flatnonzero(one != other)
        one, other = one[apart], other[apart]
    return labels


def grouped(points: Points, scale: float) -> Groups:
    count = len(points.xy)
    if count < MIN_POINTS:
        return NO_GROUPS
    tree = cKDTree(points.xy, balanced_tree=False, compact_nodes=False)
    one, other = tree.query_pairs(NEAR_PX * scale, output_type="ndarray").T.copy()
    velocity = points.velocity_px_s[:, 0] + 1j * points.velocity_px_s[:, 1]
    tolerance = ALIKE_SHARE * np.abs(velocity) + ALIKE_PX_S
    alike = np.abs(velocity[one] - velocity[other]) < np.maximum(tolerance[one], tolerance[other])
    one, other = one.compress(alike), other.compress(alike)
    labels = _components(count, one, other)
    one, other = np.concatenate([one, other]), np.concatenate([other, one])
    company = np.bincount(one, minlength=count) + 1
    order = labels.argsort(kind="stable")
    members = order[company[order] >= MIN_POINTS]
    if not len(members):
        return NO_GROUPS

    roots = np.flatnonzero(labels == np.arange(count))
    counts = np.bincount(labels[members], minlength=count)[roots]
    # A box also takes in the group's outer points, which have too little company to be scored.
    xy, edges, margin = points.xy[order], labels[order].searchsorted(roots), MARGIN_PX * scale
    boxes = np.concatenate(
        [np.minimum.reduceat(xy, edges) - margin, np.maximum.reduceat(xy, edges) + margin], 1
    )
    sums = np.array(
        [part + np.bincount(one, part[other], count) for part in points.velocity_px_s.T], np.float32
    )
    mean_velocity = (sums / company).astype(np.float32).T[members]
    boxes, counts = boxes[counts > 0], counts[counts > 0]
    return Groups(points.xy[members], mean_velocity, boxes, counts.cumsum() - counts, counts)
