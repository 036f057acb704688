"""What the view looks like with nobody in it, to tell a thing that stopped from the ground it crossed."""

import cv2
import numpy as np
from numpy.typing import NDArray

from oddwatch.scoring.steadying import relit
from oddwatch.types import Floats, Image

SHRINK = 4
UPDATE_HZ = 3.0
MEMORY_UPDATES = 12
CONTRAST_LEVELS = 14
_MARGIN = np.ones((5, 5), np.uint8)


class Background:
    def __init__(self) -> None:
        self._picture: Image | None = None
        self._seen: Floats = np.empty(0)

    def update(self, grey: Image, occupied: Floats) -> NDArray[np.bool_]:
        """Learn from all but the occupied points' surroundings, and say which of those points stand out."""
        small = np.asarray(cv2.pyrDown(cv2.pyrDown(grey)))
        if self._picture is None:
            self._picture, self._seen = small, np.zeros(small.shape, np.float32)
        picture = relit(self._picture, small)
        x, y = (occupied / SHRINK).astype(np.intp).T
        stands_out = (cv2.absdiff(small, picture)[y, x] > CONTRAST_LEVELS) & (self._seen[y, x] >= 2)
        taken = np.zeros_like(small)
        taken[y, x] = 1
        free = cv2.dilate(taken, _MARGIN) == 0
        self._seen = np.minimum(self._seen + free, MEMORY_UPDATES)
        share = (free / np.maximum(self._seen, 1)).astype(np.float32)
        self._picture = np.asarray(cv2.blendLinear(small, picture, share, 1 - share))
        return np.asarray(stands_out)
