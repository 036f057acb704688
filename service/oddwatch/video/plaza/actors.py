"""Figures on the move, and the ordinary crowd."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from random import Random

import cv2
import numpy as np

from oddwatch.types import Box, Image, Size
from oddwatch.video.plaza.ground import VIEW, Point, Route, lane, pixels_per_metre, promenade
from oddwatch.video.plaza.sprites import EXTENT_M, LOOKS, POSES, Figure, sprite

WALK_M_S = 1.3
_WALK_SPREAD_M_S = 0.15  # As measured on pavements; cut off at two and a half times this.
_ARRIVALS_PER_S = {promenade: 0.4, lane: 0.3}
_SLOT_S = 30  # Longer than the slowest crossing, so all in view arrived in this slot or the last.
_STRIDE_M: dict[Figure, float] = {"walker": 1.4, "runner": 2.6, "cart": 1.6, "car": 2.0}
_SPRITE_PIXELS_PER_METRE = 24  # Mid-picture. Sprites are stretched from this by a fifth at most.


@dataclass(frozen=True, slots=True)
class Actor:
    """Follows a straight route at a steady pace, with at most one stop."""

    figure: Figure
    look: int
    route: Route
    enters_s: float
    speed_m_s: float
    stops_after_s: float = 0.0
    stays_s: float = 0.0

    @property
    def crossing_s(self) -> float:
        start, end = self.route
        return math.dist(start, end) / pixels_per_metre((start[1] + end[1]) / 2) / self.speed_m_s

    @property
    def leaves_s(self) -> float:
        return self.enters_s + self.crossing_s + self.stays_s

    def foot(self, time_s: float) -> Point:
        (x0, y0), (x1, y1) = self.route
        share = self._moved_s(time_s) / self.crossing_s
        return x0 + share * (x1 - x0), y0 + share * (y1 - y0)

    def box(self, time_s: float, size: Size) -> Box | None:
        x, y = self.foot(time_s)
        half_width, height = (metres * pixels_per_metre(y) for metres in EXTENT_M[self.figure])
        corners = np.array([[x - half_width, y - height], [x + half_width, y]]) / VIEW
        left, top, right, bottom = np.rint(corners.clip(0, 1) * size).astype(int).ravel().tolist()
        return (left, top, right, bottom) if left < right and top < bottom else None

    def draw(self, image: Image, time_s: float) -> None:
        height, width = image.shape[:2]
        standing = 0 < time_s - self.enters_s - self.stops_after_s < self.stays_s
        strides = self._moved_s(time_s) * self.speed_m_s / _STRIDE_M[self.figure]
        detail = math.ceil(_SPRITE_PIXELS_PER_METRE * width / VIEW.width)
        drawn = sprite(self.figure, self.look, None if standing else int(strides * POSES) % POSES, detail)

        x, y = self.foot(time_s)
        across, down = width / VIEW.width, height / VIEW.height
        stretch = pixels_per_metre(y) / detail
        x, y, across, down = x * across, y * down, stretch * across, stretch * down
        foot_x, foot_y = drawn.foot
        left, right = max(0, int(x - foot_x * across)), min(width, int(x + foot_x * across))
        top, bottom = max(0, int(y - foot_y * down)), min(height, int(y + (len(drawn.clear) - foot_y) * down))
        if left >= right or top >= bottom:
            return

        # Warping places the sprite between pixels, so motion is smooth at any size and rate.
        across = math.copysign(across, self.route[1][0] - self.route[0][0])
        matrix = np.array([[across, 0, x - left - foot_x * across], [0, down, y - top - foot_y * down]])
        size = right - left, bottom - top
        clear = cv2.warpAffine(drawn.clear, matrix, size, borderValue=(255, 255, 255))
        behind = cv2.multiply(image[top:bottom, left:right], clear, scale=1 / 255)
        image[top:bottom, left:right] = cv2.add(behind, cv2.warpAffine(drawn.colour, matrix, size))

    def _moved_s(self, time_s: float) -> float:
        elapsed_s = time_s - self.enters_s
        return elapsed_s - min(max(elapsed_s - self.stops_after_s, 0), self.stays_s)


def crowd(seed: int, density: float, time_s: float) -> Iterator[Actor]:
    """The ordinary walkers who are under way."""
    slot = math.floor(time_s / _SLOT_S)
    for actor in _arrivals(seed, density, slot - 1) + _arrivals(seed, density, slot):
        if actor.enters_s <= time_s < actor.leaves_s:
            yield actor


@lru_cache(maxsize=256)
def _arrivals(seed: int, density: float, slot: int) -> tuple[Actor, ...]:
    """One slot of a Poisson process. It has no memory, so each slot can have a random source of its own."""
    random = Random(f"{seed}/{slot}")
    actors = []
    for path, rate in _ARRIVALS_PER_S.items():
        expected = 0.0
        while (expected := expected + random.expovariate(1)) < rate * density * _SLOT_S:
            route = path(random.random())
            if path is promenade and random.random() < 0.5:
                route = route[::-1]
            speed_m_s = WALK_M_S + _WALK_SPREAD_M_S * min(max(random.gauss(), -2.5), 2.5)
            enters_s = slot * _SLOT_S + expected / (rate * density)
            actors.append(Actor("walker", random.randrange(LOOKS), route, enters_s, speed_m_s))
    return tuple(actors)
