"""All that never moves. Nothing here stands in front of a route, so figures are simply drawn over it."""

import math
from functools import lru_cache
from itertools import pairwise
from random import Random
from typing import cast

import cv2
import numpy as np

from oddwatch.types import Image, Size
from oddwatch.video.plaza.canvas import Canvas, Colour, shade
from oddwatch.video.plaza.ground import VIEW, Point, lane, pixels_per_metre

_ZOOM = 4
_STONE = (208, 200, 186)
_KERB = (228, 223, 212)
_GRASS = (116, 156, 84)
_LEAVES = (72, 122, 66)
_WOOD = (156, 108, 66)
_IRON = (52, 58, 62)
_SHOPS = [  # Wall and awning.
    ((226, 205, 172), (188, 74, 62)),
    ((184, 122, 98), (54, 104, 96)),
    ((232, 226, 212), (58, 92, 142)),
    ((206, 170, 120), (120, 62, 84)),
    ((168, 182, 180), (214, 150, 52)),
]
_TREES = [(96.0, 68.0), (288.0, 68.0), (384.0, 68.0), (322.0, 226.0)]
_BENCHES = [(48.0, 69.0), (192.0, 69.0), (336.0, 69.0), (440.0, 69.0)]
_LAMPS = [(146.0, 72.0), (240.0, 72.0)]
_FOUNTAIN = (214.0, 206.0)
_LAWN_ROW = 153


@lru_cache(maxsize=4)
def backdrop(size: Size) -> Image:
    random = Random(0)
    canvas = _blank()
    _paving(canvas, random)
    _lawn(canvas, random)
    _lane(canvas, random)
    _shadows(canvas)
    _shops(canvas)
    _fountain(canvas)
    for bench in _BENCHES:
        _bench(canvas, *bench)
    for lamp in _LAMPS:
        _lamp(canvas, *lamp)
    for tree in _TREES:
        _tree(canvas, random, *tree)
    return cast(Image, cv2.cvtColor(canvas.shrunk(size), cv2.COLOR_BGRA2BGR))


def _blank() -> Canvas:
    return Canvas(Size(VIEW.width * _ZOOM, VIEW.height * _ZOOM), _ZOOM)


def _receding(metres: float, row: float) -> Point:
    """The point in a row that lies so far right of the view's middle."""
    return VIEW.width / 2 + metres * pixels_per_metre(row), row


def _paving(canvas: Canvas, random: Random) -> None:
    canvas.box(0, 0, *VIEW, shade(_STONE, 0.88))
    for course, (top, bottom) in enumerate(pairwise(np.geomspace(250, 355, 13) - 200)):
        colour = (176, 170, 164) if course in (3, 11) else _STONE
        for slab in range(-14, 14):
            left = slab + course % 2 / 2
            corners = [(left, top), (left + 0.97, top), (left + 0.97, bottom - 0.7), (left, bottom - 0.7)]
            canvas.polygon([_receding(*corner) for corner in corners], shade(colour, random.gauss(1, 0.018)))


def _lawn(canvas: Canvas, random: Random) -> None:
    for stripe in range(-8, 8):
        left, right = 1.5 * stripe, 1.5 * (stripe + 1)
        corners = [(left, _LAWN_ROW), (right, _LAWN_ROW), (right, VIEW.height), (left, VIEW.height)]
        canvas.polygon([_receding(*corner) for corner in corners], shade(_GRASS, 1 + stripe % 2 * 0.05))
    for _ in range(3000):
        x, y = random.uniform(0, VIEW.width), random.uniform(_LAWN_ROW + 2, VIEW.height)
        blade = [(x, y), (x + random.uniform(-0.6, 0.6), y - 1.5)]
        canvas.stroke(blade, 0.4, shade(_GRASS, random.uniform(0.86, 1.18)))
    canvas.box(0, _LAWN_ROW - 1.5, VIEW.width, _LAWN_ROW + 1, _KERB)
    for left, right in ((14, 140), (352, 440)):
        canvas.stroke([(left, 163), (right, 163)], 9, shade(_LEAVES, 0.8))
        for _ in range(3 * (right - left)):
            colour = random.choice([_LEAVES, _LEAVES, shade(_LEAVES, 1.3), (232, 120, 132), (246, 222, 130)])
            canvas.oval((random.uniform(left - 3, right + 3), random.uniform(158, 165)), 1, 0.9, colour)


def _lane(canvas: Canvas, random: Random) -> None:
    def point(along: float, across: float) -> Point:
        (x0, y0), (x1, y1) = lane(across)
        return x0 + along * (x1 - x0), y0 + along * (y1 - y0)

    brick = (190, 140, 116)
    canvas.polygon([*lane(-0.42), *lane(1.42)[::-1]], _KERB)
    canvas.polygon([*lane(-0.33), *lane(1.33)[::-1]], brick)
    for _ in range(900):
        along, across = random.random(), random.uniform(-0.28, 1.28)
        mark = [point(along, across), point(along + 0.012, across)]
        canvas.stroke(mark, 1.4, shade(brick, random.uniform(0.94, 1.06)))
    for along in (0.5, 0.78):
        half = [(-0.06, 0.07), (0.01, 0.07), (0.0, 0.26), (0.07, 0.0)]
        outline = half + [(ahead, -aside) for ahead, aside in reversed(half)]
        canvas.polygon([point(along + ahead, 0.5 + aside) for ahead, aside in outline], (240, 234, 224))


def _shadows(canvas: Canvas) -> None:
    mask = _blank()
    white = (255, 255, 255)
    mask.box(0, 0, VIEW.width, 56, white)
    for x, y in _TREES:
        mask.oval((x + 12, y + 2), 27, 8, white)
    for x, y in _BENCHES:
        mask.oval((x + 3, y), 19, 2.5, white)
    mask.oval((_FOUNTAIN[0] + 4, _FOUNTAIN[1] + 7), 46, 20, white)
    darkness = cv2.blur(mask.pixels, (3 * _ZOOM, 3 * _ZOOM)) // 4
    canvas.pixels[:] = cv2.multiply(canvas.pixels, cv2.bitwise_not(darkness), scale=1 / 255)


def _shops(canvas: Canvas) -> None:
    width = VIEW.width / len(_SHOPS)
    for number, (wall, awning) in enumerate(_SHOPS):
        left = number * width
        canvas.box(left, 0, left + width, 50, wall)
        canvas.box(left, 46, left + width, 50, shade(wall, 0.78))
        canvas.box(left, 0, left + 1, 50, shade(wall, 0.8))
        for start, end, sill in ((10, 36, 42), (40, 56, 49), (60, 86, 42)):
            canvas.box(left + start - 1, 12, left + end + 1, sill + 1, (244, 240, 232))
            canvas.box(left + start, 13, left + end, sill, (70, 92, 108))
            glint = [(start + 2, sill), (start + 7, sill), (start + 15, 20), (start + 10, 20)]
            canvas.polygon([(left + x, y) for x, y in glint], (96, 122, 138))
        for stripe in range(14):
            x = left + 6 + 6 * stripe
            colour: Colour = (244, 238, 226) if stripe % 2 else awning
            canvas.oval((x + 3, 17), 3, 3, shade(colour, 0.85))
            canvas.box(x, 5, x + 6, 16, colour)


def _fountain(canvas: Canvas) -> None:
    x, y = _FOUNTAIN
    water, spray = (104, 170, 196), (222, 240, 246)
    canvas.oval((x, y + 5), 44, 19, shade(_KERB, 0.74))
    canvas.oval((x, y), 44, 19, _KERB)
    canvas.oval((x, y), 39, 15.5, shade(water, 0.72))
    for radius, gain in ((37, 1), (28, 1.1), (26, 1), (19, 1.2), (17, 1.06)):
        canvas.oval((x, y + 1.4), radius, radius * 0.38, shade(water, gain))
    canvas.stroke([(x, y), (x, y - 14)], 5, shade(_KERB, 0.82))
    canvas.oval((x, y - 14), 12, 5, shade(_KERB, 0.8))
    canvas.oval((x, y - 16), 13, 4.5, _KERB)
    canvas.oval((x, y - 16), 10.5, 3, water)
    for reach in (-20, -13, -6, 6, 13, 20):
        arc = [(x + reach * t, y - 18 - 62 * t + 80 * t * t) for t in np.linspace(0, 1, 14)]
        canvas.stroke(arc, 0.5, spray)


def _bench(canvas: Canvas, x: float, y: float) -> None:
    for side in (-13, 13):
        canvas.stroke([(x + side, y), (x + side, y - 15)], 1.3, _IRON)
    for height, gain in ((15, 1), (12, 1), (8, 1.2), (6, 0.9)):
        canvas.box(x - 16, y - height, x + 16, y - height + 1.9, shade(_WOOD, gain))


def _lamp(canvas: Canvas, x: float, y: float) -> None:
    canvas.stroke([(x, y), (x, y - 48)], 1.2, _IRON)
    canvas.stroke([(x, y), (x, y - 7)], 2.6, _IRON)
    canvas.oval((x, y - 50), 3, 3.6, (252, 244, 208))
    canvas.polygon([(x - 4, y - 52), (x + 4, y - 52), (x, y - 56)], _IRON)


def _tree(canvas: Canvas, random: Random, x: float, y: float) -> None:
    canvas.stroke([(x, y), (x, y - 30)], 3.6, shade(_WOOD, 0.6))
    for layer in range(5):  # Each is smaller, lighter and nearer to the sun.
        for _ in range(70):
            angle, reach = random.uniform(0, math.tau), (21 - 3.2 * layer) * math.sqrt(random.random())
            centre = (
                x - 1.6 * layer + reach * math.cos(angle),
                y - 40 - 2 * layer + 0.85 * reach * math.sin(angle),
            )
            radius = random.uniform(3, 5) - 0.55 * layer
            canvas.oval(
                centre, radius, radius * 0.85, shade(_LEAVES, random.gauss(0.72 + 0.17 * layer, 0.05))
            )
