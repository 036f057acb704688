"""Pictures that a caller already holds as arrays."""

from typing import cast

import cv2
import numpy as np

from oddwatch.errors import SourceError
from oddwatch.types import Image, Size


def resized(image: Image, size: Size) -> Image:
    height, width = image.shape[:2]
    if (width, height) == size:
        return image
    method = cv2.INTER_AREA if size.width < width else cv2.INTER_LINEAR
    return cast(Image, cv2.resize(image, size, interpolation=method))


class ArrayPicture:
    """A grey or BGR array, as OpenCV gives it."""

    def __init__(self, image: Image) -> None:
        image = np.array(image)  # A copy, since capture libraries fill the same buffer again.
        if image.dtype != "uint8" or image.ndim < 2 or image.shape[2:] not in ((), (3,)) or not image.size:
            raise SourceError(
                f"a frame is {image.dtype} of shape {image.shape}; "
                "give uint8 of shape (height, width) for grey or (height, width, 3) for BGR"
            )
        self._image = image
        self.size = Size(image.shape[1], image.shape[0])

    def grey(self, size: Size) -> Image:
        grey = self._image if self._image.ndim == 2 else cv2.cvtColor(self._image, cv2.COLOR_BGR2GRAY)
        return resized(cast(Image, grey), size)

    def bgr(self, size: Size) -> Image:
        image = resized(self._image, size)
        return image if image.ndim == 3 else cast(Image, cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
