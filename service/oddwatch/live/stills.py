"""Pictures as people get to see them: bounded in size, with private zones blanked."""

from collections.abc import Iterable

import cv2
import numpy as np

from oddwatch.settings import CameraSettings
from oddwatch.types import Box, Image, Picture, Size
from oddwatch.video.writing import encode_jpeg

MAX_WIDTH = 1280
BOX_BGR = (60, 60, 255)


def blanked(image: Image, camera: CameraSettings) -> Image:
    """Paints over the array."""
    for zone in camera.ignored_zones if camera.blank_zones else ():
        # One at a time: filled together, their overlap would be left clear.
        cv2.fillPoly(image, [np.rint(np.multiply(zone, image.shape[1::-1])).astype(np.int32)], (0, 0, 0))
    return image


def still(
    picture: Picture, camera: CameraSettings, *, boxes: Iterable[Box] = (), max_width: int = MAX_WIDTH
) -> bytes:
    """As a JPEG."""
    scale = min(1, max_width / picture.size.width)
    size = Size(*(max(1, round(side * scale)) for side in picture.size))
    image = blanked(picture.bgr(size).copy(), camera)
    for box in boxes:
        left, top, right, bottom = (round(edge * scale) for edge in box)
        cv2.rectangle(image, (left, top), (right, bottom), BOX_BGR, 2)
    return encode_jpeg(image)
