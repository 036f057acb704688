"""Point tracks: corners taken where the picture changes, and followed for as long as they move."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from oddwatch.scoring.grid import length_scale
from oddwatch.scoring.steadying import steadied
from oddwatch.types import Floats, Image, Ints, Size

MAX_POINTS = 400
SPACING_PX = 3
CORNER_QUALITY = 0.003
WINDOW_PX = 8
LEVELS = 3
ROUND_TRIP_PX = 0.5
"""A point followed forwards and back again must end this near to where it began."""
VELOCITY_SPAN_S = 0.42
"""Net displacement over about one step of a walker averages out swinging limbs."""
HISTORY = 12
STILL_PX_S = 3.0
REPEAT_S = 0.3
"""A picture in which all motion stops dead is a repeated frame, unless it stays so for longer than this."""


class Points(NamedTuple):
    """The points that are on the move, in working pixels."""

    xy: Floats
    velocity_px_s: Floats


class PointTracker:
    def __init__(self, size: Size) -> None:
        self._size = size
        self._spacing_px = round(SPACING_PX * length_scale(size))
        self._before: Image | None = None
        self._times_s: list[float] = []
        # One row a point: its last positions, newest first; how many of them are real; and its velocity.
        self._paths: Floats = np.empty((0, HISTORY, 2), np.float32)
        self._steps: Ints = np.empty(0, int)
        self._velocity: Floats = np.empty((0, 2), np.float32)

    def step(self, grey: Image, time_s: float) -> Points:
        if self._before is None:
            self._before, self._times_s = grey, [time_s]
        else:
            before, change, shift = steadied(self._before, grey)
            still = not cv2.countNonZero(change)
            if not (still and len(self._paths) and time_s - self._times_s[0] < REPEAT_S):
                self._before, self._times_s = grey, [time_s, *self._times_s[: HISTORY - 1]]
                if shift.any():
                    self._paths = self._paths + shift
                if not still:
                    self._seed(before, change)
                if len(self._paths):
                    self._follow(before, grey)
        return Points(self._paths[:, 0], self._velocity)

    def _seed(self, before: Image, change: Image) -> None:
        room = MAX_POINTS - len(self._paths)
        if room < MAX_POINTS // 20:
            return
        taken = np.zeros_like(change)
        x, y = self._paths[:, 0].astype(np.intp).T
        taken[y.clip(0, self._size.height - 1), x.clip(0, self._size.width - 1)] = 255
        free = cv2.subtract(change, cv2.dilate(taken, np.ones((2 * self._spacing_px - 1,) * 2, np.uint8)))
        left, top, width, height = cv2.boundingRect(free)
        if min(width, height) < 3:
            return
        area = np.s_[top : top + height, left : left + width]
        corners = cv2.goodFeaturesToTrack(
            before[area], room, CORNER_QUALITY, self._spacing_px, mask=free[area]
        )
        if corners is not None:
            xy = corners.reshape(-1, 1, 2) + np.array([left, top], np.float32)
            self._paths = np.concatenate([self._paths, xy.repeat(HISTORY, axis=1)])
            self._steps = np.concatenate([self._steps, np.zeros(len(xy), int)])
            self._velocity = np.concatenate([self._velocity, np.zeros((len(xy), 2), np.float32)])

    def _follow(self, before: Image, after: Image) -> None:
        ago_s = (self._times_s[0] - np.array(self._times_s)).astype(np.float32)
        xy, guess = np.ascontiguousarray(self._paths[:, 0]), self._velocity * ago_s[1]
        moved, found = self._flow(before, after, xy, xy + guess)
        paths, steps = np.concatenate([moved[:, None], self._paths[:, :-1]], axis=1), self._steps + 1
        span = np.minimum(steps, max(1, int(np.searchsorted(ago_s, VELOCITY_SPAN_S)) - 1))
        velocity = (moved - paths[np.arange(len(span)), span]) / ago_s[span, None]

        x, y = moved.T
        found &= (x >= 0) & (y >= 0) & (x < self._size.width - 1) & (y < self._size.height - 1)
        kept = np.flatnonzero(found & (np.hypot(*velocity.T) > STILL_PX_S))
        if len(kept):  # The way back is the dearest test, so it comes last.
            back, found_back = self._flow(after, before, moved[kept], (moved - guess)[kept])
            kept = kept[found_back & (np.hypot(*(back - xy[kept]).T) < ROUND_TRIP_PX)]
        self._paths, self._steps, self._velocity = paths[kept], steps[kept], velocity[kept]

    def _flow(
        self, before: Image, after: Image, xy: Floats, guess: Floats
    ) -> tuple[Floats, NDArray[np.bool_]]:
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            before,
            after,
            xy,
            guess,
            winSize=(WINDOW_PX, WINDOW_PX),
            maxLevel=LEVELS,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW | cv2.OPTFLOW_LK_GET_MIN_EIGENVALS,
        )
        return moved.astype(np.float32, copy=False), found.ravel() > 0
