"""Smooth shapes, painted large and then shrunk."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from oddwatch.types import Image, Size
from oddwatch.video.plaza.ground import Point

Colour = tuple[int, int, int]
"""Red, green and blue."""


def shade(colour: Colour, gain: float) -> Colour:
    red, green, blue = (min(255, round(channel * gain)) for channel in colour)
    return red, green, blue


class Canvas:
    """BGR with premultiplied alpha. Coordinates are multiplied by `zoom` and counted from pixel `origin`."""

    def __init__(self, size: Size, zoom: float, origin: Point = (0, 0)) -> None:
        self.pixels = np.zeros((size.height, size.width, 4), np.uint8)
        self._zoom = zoom
        self._origin = origin

    def polygon(self, points: Sequence[Point], colour: Colour, alpha: int = 255) -> None:
        cv2.fillPoly(self.pixels, [np.array([self._at(point) for point in points])], (*colour[::-1], alpha))

    def box(self, left: float, top: float, right: float, bottom: float, colour: Colour) -> None:
        self.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], colour)

    def stroke(self, points: Sequence[Point], width: float, colour: Colour) -> None:
        line = np.array([self._at(point) for point in points])
        cv2.polylines(self.pixels, [line], False, (*colour[::-1], 255), max(1, round(width * self._zoom)))

    def oval(self, centre: Point, across: float, down: float, colour: Colour, alpha: int = 255) -> None:
        radii = round(across * self._zoom), round(down * self._zoom)
        cv2.ellipse(self.pixels, self._at(centre), radii, 0, 0, 360, (*colour[::-1], alpha), cv2.FILLED)

    def shrunk(self, size: Size) -> Image:
        return cast(Image, cv2.resize(self.pixels, size, interpolation=cv2.INTER_AREA))

    def _at(self, point: Point) -> tuple[int, int]:
        return round(self._origin[0] + point[0] * self._zoom), round(self._origin[1] + point[1] * self._zoom)
