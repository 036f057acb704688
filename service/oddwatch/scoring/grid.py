"""The coarse cells in which cues keep what is usual at each place."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter

from oddwatch.types import Floats, Ints, Size

MAX_SIDE_PX = 640
REFERENCE_DIAGONAL_PX = 433
"""Lengths in pixels are chosen for 360×240, and grow with a larger working size."""
CELL_PX = 8


def working_size(source: Size) -> Size:
    shrink = min(1, MAX_SIDE_PX / max(source))
    return Size(max(16, round(source.width * shrink)), max(16, round(source.height * shrink)))


def same_shape(first: Size, second: Size) -> bool:
    """Whether two streams can show one view. A camera's 4:3 substream of a 16:9 picture does."""
    return abs(math.log(first.width * second.height / (first.height * second.width))) < 0.45


def length_scale(size: Size) -> float:
    return max(1, math.hypot(*size) / REFERENCE_DIAGONAL_PX)


class Grid:
    def __init__(self, size: Size) -> None:
        self.size = size
        self.cell_px = CELL_PX * length_scale(size)
        self.rows = math.ceil(size.height / self.cell_px)
        self.columns = math.ceil(size.width / self.cell_px)

    def cells(self, xy: Floats) -> Ints:
        """Each point's cell, counted row by row. The points lie inside the picture."""
        column, row = (xy / self.cell_px).astype(np.intp).T
        return row * self.columns + column

    def count(self, cells: Ints, weights: Floats, bins: Ints | int = 0, n_bins: int = 1) -> Floats:
        """A histogram for each cell: rows × columns × bins."""
        counts = np.bincount(cells * n_bins + bins, weights, self.rows * self.columns * n_bins)
        return counts.reshape(self.rows, self.columns, n_bins).astype(np.float32)


def nearby(counts: Floats, rows: float, columns: float) -> Floats:
    """For each cell, the counts around it, weighted by a Gaussian that is 1 at the cell itself."""
    smoothed: Floats = gaussian_filter(counts, (rows, columns, 0), mode="nearest", truncate=3)
    return smoothed * (2 * math.pi * rows * columns)
