"""One sample a frame, as four bins of features: from its motion, or from a network's map of it."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import islice, tee, zip_longest

import cv2
import numpy as np
from numpy.typing import NDArray

from oddwatch.types import Floats, Image, Size

SIZE = Size(160, 120)
CELL_PX = 10
GATE_FRAMES = 5
GATE = 15.0
"""A cell counts where its differences, of pictures in 0..1, sum to more than this over those frames."""
_CELLS = (SIZE.width // CELL_PX, SIZE.height // CELL_PX)


def _blurred(image: Floats) -> Floats:
    return np.asarray(cv2.GaussianBlur(image, (3, 3), 1, borderType=cv2.BORDER_CONSTANT))


_WHITE = _blurred(np.full(SIZE[::-1], 255, np.float32))


def difference(before: Image, after: Image) -> Floats:
    """Of two grey pictures of `SIZE`, blurred and in 0..1."""
    return np.abs(_blurred(after.astype(np.float32) - before)) / _WHITE


def binned(feature_map: Floats) -> Floats:
    """Rows × columns (× channels) as its four quadrants, row by row. An odd middle row or column is shared."""
    rows, columns = (-(-side // 2) for side in feature_map.shape[:2])
    halves = (feature_map[:rows], feature_map[-rows:])
    return np.stack([each for half in halves for each in (half[:, :columns], half[:, -columns:])]).reshape(
        4, -1
    )


def moving_cells(changes: Iterable[Floats]) -> NDArray[np.bool_]:
    """The cells that hold more than noise over `GATE_FRAMES` differences."""
    means = cv2.resize(reduce(np.add, changes), _CELLS, interpolation=cv2.INTER_AREA)
    return np.asarray(means * CELL_PX**2 > GATE)


def gated(change: Floats, cells: NDArray[np.bool_]) -> Floats:
    return binned(change * cells.repeat(CELL_PX, axis=0).repeat(CELL_PX, axis=1))


def motion_samples(pictures: Iterable[Image]) -> Iterator[Floats]:
    """As published, which looks ahead: a frame's motion is its change to the next, gated in blocks of five."""
    pictures, later = tee(pictures)
    changes = (
        difference(picture, picture if following is None else following)
        for picture, following in zip_longest(pictures, islice(later, 1, None))
    )
    while block := list(islice(changes, GATE_FRAMES)):
        cells = moving_cells(block)
        yield from (gated(change, cells) for change in block)
