"""Point tracks: corners taken where the picture changes, and followed for as long as they matter."""

from dataclasses import dataclass, fields
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from oddwatch.scoring import background
from oddwatch.scoring.grid import length_scale
from oddwatch.scoring.ring import Ticker
from oddwatch.scoring.steadying import steadied
from oddwatch.types import Floats, Image, Ints, Size

MAX_POINTS = 400
SPACING_PX = 3
CORNER_QUALITY = 0.01
WINDOW_PX = 8
LEVELS = 2
ROUND_TRIP_PX = 0.5
"""A point followed forwards and back again must end this near to where it began."""
VELOCITY_SPAN_S = 0.42
"""Net displacement over about one step of a walker averages out swinging limbs."""
MIN_SPAN_S = 0.11
HISTORY = 12
STILL_PX_S = 3.0
REST_RADIUS_PX = 6.0
"""A point rests for as long as it stays this near to one spot, so swaying or shuffling counts too."""
ARRIVAL_RADII = 2
"""Only a point that came from further off than this can come to rest; any other is part of the ground."""
MAX_REST_S = 60.0
"""What has stood for longer is scenery."""
REPEAT_S = 0.3
"""A picture in which all motion stops dead is a repeated frame, unless it stays so for longer than this."""


@dataclass(slots=True)
class Tracks:
    """One row a point, in working pixels."""

    path: Floats
    """Its last positions, newest first."""
    steps: Ints
    velocity_px_s: Floats
    span_s: Floats
    """The time over which the velocity was measured."""
    spot: Floats
    spot_s: Floats
    spots_left: Ints
    stands_out: NDArray[np.bool_]

    @classmethod
    def starting_at(cls, xy: Floats) -> Self:
        count = len(xy)
        return cls(
            np.repeat(xy[:, None], HISTORY, axis=1),
            np.zeros(count, int),
            np.zeros((count, 2), np.float32),
            np.zeros(count, np.float32),
            xy,
            np.zeros(count, np.float32),
            np.zeros(count, int),
            np.ones(count, bool),
        )

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, rows: NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, name)[rows] for name in _COLUMNS))

    def __add__(self, other: Self) -> Self:
        return type(self)(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in _COLUMNS))

    @property
    def xy(self) -> Floats:
        return self.path[:, 0]

    @property
    def moving(self) -> NDArray[np.bool_]:
        return np.asarray(np.hypot(*self.velocity_px_s.T) > STILL_PX_S)

    @property
    def arrived(self) -> NDArray[np.bool_]:
        return (self.spots_left >= ARRIVAL_RADII) & self.stands_out & (self.spot_s < MAX_REST_S)


_COLUMNS = [column.name for column in fields(Tracks)]


class PointTracker:
    def __init__(self, size: Size) -> None:
        self._size = size
        self._scale = length_scale(size)
        self._spacing_px = round(SPACING_PX * self._scale)
        self._levels = LEVELS + (self._scale > 1.3)
        self._before: Image | None = None
        self._times_s: list[float] = []
        self._tracks = Tracks.starting_at(np.empty((0, 2), np.float32))
        self._background = background.Background()
        self._background_ticks = Ticker(background.UPDATE_HZ)

    def step(self, grey: Image, time_s: float) -> Tracks:
        """The points that have been followed for long enough to have a velocity."""
        if self._before is None:
            self._before, self._times_s = grey, [time_s]
            return self._tracks
        before, change, shift = steadied(self._before, grey)
        still = not cv2.countNonZero(change)
        if not (still and time_s - self._times_s[0] < REPEAT_S and self._tracks.moving.any()):
            self._before, self._times_s = grey, [time_s, *self._times_s[: HISTORY - 1]]
            if shift.any():
                self._tracks.path += shift
                self._tracks.spot += shift
            if not still:
                self._seed(before, change)
            if len(self._tracks):
                self._follow(before, grey)
            if self._background_ticks.due(time_s):
                self._tracks.stands_out = self._background.update(grey, self._tracks.xy)
        # A stream's first frames are scored from what history there is.
        return self._tracks[
            self._tracks.span_s >= min(MIN_SPAN_S, 0.99 * (self._times_s[0] - self._times_s[-1]))
        ]

    def _seed(self, before: Image, change: Image) -> None:
        room = MAX_POINTS - len(self._tracks)
        if room < MAX_POINTS // 20:
            return
        taken = np.zeros_like(change)
        x, y = self._tracks.xy.astype(np.intp).T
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
            self._tracks += Tracks.starting_at(corners.reshape(-1, 2) + np.array([left, top], np.float32))

    def _follow(self, before: Image, after: Image) -> None:
        tracks = self._tracks
        ago_s = (self._times_s[0] - np.array(self._times_s)).astype(np.float32)
        xy, guess = np.ascontiguousarray(tracks.xy), tracks.velocity_px_s * ago_s[1]
        moved, found = self._flow(before, after, xy, xy + guess)
        back, found_back = self._flow(after, before, moved, moved - guess)
        kept = found & found_back & (np.hypot(*(back - xy).T) < ROUND_TRIP_PX)
        kept &= (
            (moved.min(axis=1) >= 0)
            & (moved[:, 0] < self._size.width - 1)
            & (moved[:, 1] < self._size.height - 1)
        )

        tracks.path = np.concatenate([moved[:, None], tracks.path[:, :-1]], axis=1)
        tracks.steps = tracks.steps + 1
        steps = np.minimum(tracks.steps, max(1, int(np.searchsorted(ago_s, VELOCITY_SPAN_S)) - 1))
        tracks.span_s = ago_s[steps]
        tracks.velocity_px_s = (moved - tracks.path[np.arange(len(steps)), steps]) / tracks.span_s[:, None]
        left = np.hypot(*(moved - tracks.spot).T) > REST_RADIUS_PX * self._scale
        tracks.spot = np.where(left[:, None], moved, tracks.spot)
        tracks.spot_s = np.where(left, 0, tracks.spot_s + ago_s[1])
        tracks.spots_left = tracks.spots_left + left
        self._tracks = tracks[kept & (tracks.moving | tracks.arrived)]

    def _flow(
        self, before: Image, after: Image, xy: Floats, guess: Floats
    ) -> tuple[Floats, NDArray[np.bool_]]:
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            before,
            after,
            xy,
            guess,
            winSize=(WINDOW_PX, WINDOW_PX),
            maxLevel=self._levels,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW | cv2.OPTFLOW_LK_GET_MIN_EIGENVALS,
        )
        return moved.astype(np.float32, copy=False), found.ravel() > 0
