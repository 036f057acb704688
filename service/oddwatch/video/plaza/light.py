"""Daylight, from 1 at noon to 0 at night, and what a camera makes of it."""

import math
from typing import cast

import cv2
import numpy as np

from oddwatch.types import Image

DAY, DUSK, NIGHT = 1.0, 0.35, 0.0
_INFRARED_BELOW = 0.2  # A camera switches all at once.
_INFRARED = np.array([[0.05, 0.3, 0.3, 14.0]] * 3)  # Grey and flat; reds and leaves come out pale.
_DARKEST_GAINS = np.array([0.36, 0.24, 0.3])  # Blue, green, red: twilight is violet.


def day_and_night(time_s: float, day_s: float = 86_400) -> float:
    """The light through days of `day_s` that begin at noon. About two fifths of each is infrared."""
    return min(max(0.5 + math.cos(math.tau * time_s / day_s), NIGHT), DAY)


def lit(image: Image, light: float) -> Image:
    if light >= DAY:
        return image
    gains = _DARKEST_GAINS + light * (1 - _DARKEST_GAINS)
    return cast(Image, cv2.transform(image, _INFRARED if light < _INFRARED_BELOW else np.diag(gains)))
