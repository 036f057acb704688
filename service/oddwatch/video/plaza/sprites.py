"""People and vehicles, facing right, in metres from the point where they touch the ground."""

import math
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import Literal

import numpy as np

from oddwatch.types import Image, Size
from oddwatch.video.plaza.canvas import Canvas, shade
from oddwatch.video.plaza.ground import Point

Figure = Literal["walker", "runner", "cart", "car"]

LOOKS = 24
"""How many outfits there are. With `POSES`, it bounds the sprites to keep."""
POSES = 16
EXTENT_M: dict[Figure, tuple[float, float]] = {  # Half the width, and the height.
    "walker": (0.4, 1.8),
    "runner": (0.55, 1.8),
    "cart": (1.3, 1.95),
    "car": (2.05, 1.5),
}

_MARGIN_M = 0.3  # Room for the shadow.
_ZOOM = 3
_SHADOW_ALPHA = 60
_BLACK = (0, 0, 0)
_DARK = (38, 40, 46)
_PALE = (240, 238, 230)
_TOPS = [
    (196, 60, 54),
    (44, 98, 168),
    (232, 178, 52),
    (40, 126, 112),
    (112, 72, 146),
    (58, 62, 74),
    (222, 110, 48),
]
_TROUSERS = [(44, 56, 88), (52, 52, 56), (70, 96, 134), (112, 90, 66), (84, 90, 78)]
_SKINS = [(240, 200, 168), (214, 164, 124), (168, 116, 80), (112, 76, 54)]
_HAIRS = [(36, 30, 28), (84, 54, 34), (176, 132, 66), (150, 148, 146)]


@dataclass(frozen=True, slots=True)
class Sprite:
    colour: Image
    """BGR, premultiplied by its opacity."""
    clear: Image
    """How much of each channel behind shows through, out of 255."""
    foot: Point


@lru_cache(maxsize=3 * LOOKS * POSES)
def sprite(figure: Figure, look: int, pose: int | None, pixels_per_metre: int) -> Sprite:
    """`pose` counts through one stride, or one turn of the wheels; None stands still."""
    half_width, height = EXTENT_M[figure]
    foot = round((half_width + _MARGIN_M) * pixels_per_metre), round((height + 0.1) * pixels_per_metre)
    size = Size(2 * foot[0], foot[1] + round(_MARGIN_M * pixels_per_metre))
    large = Size(size.width * _ZOOM, size.height * _ZOOM)
    canvas = Canvas(large, pixels_per_metre * _ZOOM, (foot[0] * _ZOOM, foot[1] * _ZOOM))
    canvas.oval((0.08, 0), half_width + 0.05, 0.1 + half_width / 15, _BLACK, _SHADOW_ALPHA)
    phase = math.tau * (pose or 0) / POSES
    if figure == "cart":
        _cart(canvas, phase)
    elif figure == "car":
        _car(canvas, phase)
    else:
        vigour = 0 if pose is None else 1.8 if figure == "runner" else 1
        _person(canvas, Random(look), phase, vigour)
    pixels = canvas.shrunk(size)
    return Sprite(np.ascontiguousarray(pixels[..., :3]), np.repeat(~pixels[..., 3:], 3, axis=2), foot)


def _limb(start: Point, length: float, upper: float, lower: float) -> list[Point]:
    """Two joined bones, at angles forward of straight down."""
    joint = start[0] + length * math.sin(upper), start[1] + length * math.cos(upper)
    return [start, joint, (joint[0] + length * math.sin(lower), joint[1] + length * math.cos(lower))]


def _person(canvas: Canvas, random: Random, phase: float, vigour: float) -> None:
    top, trousers, skin, hair = (random.choice(colours) for colours in (_TOPS, _TROUSERS, _SKINS, _HAIRS))
    bob = 0.015 * vigour * math.cos(2 * phase)
    lean = 0.04 * vigour**2
    hip, shoulder = (0.0, -0.88 - bob), (lean, -1.36 - bob)

    def leg(turn: float, gain: float) -> None:
        thigh = 0.38 * vigour * math.sin(turn)
        bones = _limb(hip, 0.42, thigh, thigh - 0.6 * vigour * max(0, math.cos(turn + 0.6)))
        canvas.stroke(bones, 0.15, shade(trousers, gain))
        canvas.stroke([bones[2], (bones[2][0] + 0.11, bones[2][1] + 0.01)], 0.08, shade(_DARK, gain))

    def arm(turn: float, gain: float) -> None:
        swing = -0.42 * vigour * math.sin(turn)
        bones = _limb(shoulder, 0.27, swing, swing + 0.1 + 0.4 * vigour**2)
        canvas.stroke(bones, 0.1, shade(top, gain))
        canvas.oval(bones[2], 0.055, 0.055, skin)

    arm(phase + math.pi, 0.6)
    leg(phase + math.pi, 0.75)
    leg(phase, 1)
    if random.random() < 0.4:
        canvas.stroke(
            [(lean - 0.2, -1.28 - bob), (-0.21, -1.06 - bob)], 0.2, shade(random.choice(_TOPS), 0.7)
        )
    canvas.stroke([(0, hip[1] - 0.08), (lean, shoulder[1] + 0.05)], 0.35, top)
    for height in random.choice([(0.98, 1.14, 1.3), (1.05, 1.25), (1.18,)]):
        x = lean * (height - 0.9) * 2
        canvas.box(x - 0.16, -height - bob - 0.025, x + 0.16, -height - bob + 0.025, _PALE)
    arm(phase, 0.78)
    canvas.oval((1.4 * lean - 0.02, -1.65 - bob), 0.135, random.choice([0.125, 0.15]), hair)
    canvas.oval((1.4 * lean + 0.035, -1.6 - bob), 0.095, 0.105, skin)


def _wheels(canvas: Canvas, half_base: float, radius: float, phase: float) -> None:
    for x in (-half_base, half_base):
        canvas.oval((x, -radius), radius, radius, _DARK)
        canvas.oval((x, -radius), 0.58 * radius, 0.58 * radius, (190, 194, 200))
        across, down = 0.5 * radius * math.cos(phase), 0.5 * radius * math.sin(phase)
        canvas.stroke([(x - across, -radius - down), (x + across, -radius + down)], 0.05, _DARK)


def _cart(canvas: Canvas, phase: float) -> None:
    paint = (244, 166, 36)
    for x, height, colour in ((-1.2, 1.4, (150, 108, 66)), (-0.72, 1.2, (60, 122, 104))):
        canvas.box(x, -height, x + 0.44, -0.8, colour)
        canvas.box(x + 0.1, -height + 0.12, x + 0.34, -height + 0.24, _PALE)
    canvas.stroke([(0.1, -0.85), (0.14, -1.2), (0.55, -1.05)], 0.22, _TOPS[1])
    canvas.oval((0.17, -1.48), 0.12, 0.13, _SKINS[1])
    canvas.stroke([(-0.18, -0.8), (-0.18, -1.8), (0.75, -1.8), (0.98, -0.9)], 0.07, _DARK)
    canvas.stroke([(-0.35, -1.86), (0.9, -1.86)], 0.14, _PALE)
    canvas.polygon(
        [(-1.28, -0.28), (-1.28, -0.85), (0.7, -0.8), (1.05, -0.98), (1.28, -0.7), (1.28, -0.28)], paint
    )
    for x in np.arange(-1.15, 1.1, 0.36):
        canvas.polygon([(x, -0.52), (x + 0.1, -0.7), (x + 0.26, -0.7), (x + 0.16, -0.52)], _DARK)
    _wheels(canvas, 0.8, 0.25, phase)


def _car(canvas: Canvas, phase: float) -> None:
    paint, glass = (178, 44, 48), (58, 78, 96)
    roof = [(-1.9, -0.92), (-1.35, -1.46), (0.35, -1.48), (1.05, -0.98), (1.9, -0.82)]
    canvas.polygon([(-2.02, -0.26), *roof, (2.04, -0.55), (2.0, -0.26)], paint)
    canvas.stroke(roof, 0.06, shade(paint, 1.3))
    canvas.polygon([(-1.6, -0.98), (-1.25, -1.34), (-0.5, -1.36), (-0.5, -0.98)], glass)
    canvas.polygon([(-0.38, -0.98), (-0.38, -1.36), (0.3, -1.36), (0.82, -0.98)], glass)
    canvas.box(-2.0, -0.38, 2.0, -0.24, shade(paint, 0.55))
    for x in (-1.15, -0.3):
        canvas.box(x, -0.85, x + 0.2, -0.8, _PALE)
    canvas.box(1.72, -0.76, 1.96, -0.62, (252, 240, 190))
    _wheels(canvas, 1.25, 0.32, phase)
