"""Groups of points that are near each other and move alike. A lone point is noise, rain or a moth."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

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

    def carried(self, boxes: Floats, seconds: float) -> Floats:
        """Other boxes, moved with the points that are inside them."""
        inside = contains(boxes, self.xy).astype(np.float32)
        velocity = inside @ self.velocity_px_s / np.maximum(inside.sum(axis=1, keepdims=True), 1)
        return np.asarray(boxes + np.hstack([velocity, velocity]) * seconds)

    def ranked(self, values: Floats, rank: int) -> Floats:
        """Each group's value of this rank, counted from its highest as 1."""
        order = np.lexsort((-values, np.repeat(self.starts, self.counts)))
        return values[order[self.starts + np.minimum(rank, self.counts) - 1]]


NO_GROUPS = Groups(NO_BOXES[:, :2], NO_BOXES[:, :2], NO_BOXES, np.empty(0, int), np.empty(0, int))


def grouped(points: Points, scale: float) -> Groups:
    count = len(points.xy)
    if count < MIN_POINTS:
        return NO_GROUPS
    one, other = KDTree(points.xy, balanced_tree=False).query_pairs(NEAR_PX * scale, output_type="ndarray").T
    velocity = points.velocity_px_s[:, 0] + 1j * points.velocity_px_s[:, 1]
    speed = np.abs(velocity)
    alike = (
        np.abs(velocity[one] - velocity[other])
        < ALIKE_SHARE * np.maximum(speed[one], speed[other]) + ALIKE_PX_S
    )
    one, other = np.concatenate([one[alike], other[alike]]), np.concatenate([other[alike], one[alike]])
    company = np.bincount(one, minlength=count) + 1
    core = np.flatnonzero(company >= MIN_POINTS)
    if not len(core):
        return NO_GROUPS
    mean_velocity = np.stack(
        [(part + np.bincount(one, part[other], count)) / company for part in points.velocity_px_s.T], axis=1
    )
    links = csr_array((np.ones(len(one)), (one, other)), shape=(count, count))
    labels = connected_components(links, connection="strong")[1]
    members = core[np.argsort(labels[core], kind="stable")]
    found, starts, counts = np.unique(labels[members], return_index=True, return_counts=True)
    # The box also takes in the group's outer points, which have too little company to be scored.
    order = np.argsort(labels, kind="stable")
    edges = np.searchsorted(labels[order], np.arange(labels.max() + 1))
    xy, margin = points.xy[order], MARGIN_PX * scale
    boxes = np.hstack([np.minimum.reduceat(xy, edges) - margin, np.maximum.reduceat(xy, edges) + margin])
    return Groups(
        points.xy[members],
        mean_velocity[members].astype(np.float32),
        boxes[found],
        starts,
        counts,
    )
