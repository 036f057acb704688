"""Where the detector looks: in the smallest of a few windows that holds all that moves."""

import math

import numpy as np

from oddwatch.scoring.boxes import hull, sizes
from oddwatch.types import Box, Floats, Size

STRIDE_PX = 32
LEAST_PX = 160
"""A smaller input has fewer anchors than the detector gives candidates."""
MARGIN_PX, MARGIN_SHARE = 12, 0.15
"""A mover's points don't reach its outline, and a large one's fall further short."""
CUT_PX = 2
SHARES = ((0.5, 0.55), (1.0, 0.5), (1.0, 0.7), (1.0, 1.0))
"""Of the width and the height. Each is compiled on its own, so they are few: a corner, two bands and the whole."""


def input_sizes(picture: Size) -> list[Size]:
    """The detector's inputs for such a picture, smallest first. The last holds all of it."""
    return list(dict.fromkeys(Size(*map(_in_strides, np.multiply(picture, shares))) for shares in SHARES))


def _in_strides(side_px: float) -> int:
    return max(LEAST_PX, math.ceil(side_px / STRIDE_PX) * STRIDE_PX)


def window_around(movers: Floats, picture: Size) -> Box:
    """In the detector's pixels. It has one of the `input_sizes`, and may reach past the right and the bottom."""
    margins = MARGIN_PX + MARGIN_SHARE * sizes(movers).min(axis=1, keepdims=True)
    near, far = hull(movers + margins * [-1, -1, 1, 1]).reshape(2, 2).clip(0, picture)
    size = np.array(next(size for size in input_sizes(picture) if (far - near <= size).all()))
    corner = ((near + far - size) / 2).round().clip(0, np.maximum(picture - size, 0)).astype(int)
    left, top, right, bottom = np.concatenate([corner, corner + size]).tolist()
    return left, top, right, bottom


def whole(picture: Size) -> Box:
    return 0, 0, *input_sizes(picture)[-1]


def sight(window: Box, picture: Size, working: Size) -> Floats:
    """The working pixels in which a window shows things whole. What touches a cut may go on beyond it."""
    near, far = np.array(window, float).reshape(2, 2)
    near, far = np.where(near > 0, near + CUT_PX, -np.inf), np.where(far < picture, far - CUT_PX, np.inf)
    return np.concatenate([near, far]) * working.width / picture.width
