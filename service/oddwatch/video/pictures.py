"""Decoded pictures, converted only as far as a caller asks."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Self, cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from oddwatch.scoring.pictures import resized
from oddwatch.types import Image, Size

_METHODS = {
    "gray": Interpolation.AREA,
    # The quicker way to colour is up to three levels too dark.
    "bgr24": Interpolation.AREA | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT,
}
# Enough for the sizes that a few cameras are asked for.
_CONVERTERS_PER_THREAD = 32
# What cameras send. The first plane is one byte of luma a pixel, and "j" means the full range.
_LUMA_FIRST = frozenset({"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"})
# Video's usual range is 16 to 235.
_BLACK, _STRETCH = 16, 255 / 219


class _PerThread(threading.local):
    """A converter is slow to set up and not thread-safe, so a thread keeps one for each job that it does."""

    def __init__(self) -> None:
        self.converter_for = lru_cache(_CONVERTERS_PER_THREAD)(lambda *job: VideoReformatter())


_per_thread = _PerThread()


@dataclass(frozen=True, slots=True)
class Geometry:
    """How a stored picture becomes an upright one with square pixels."""

    stored: Size
    upright: Size
    transposed: bool = False
    mirrored: bool = False
    upside_down: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame, pixel_aspect: float) -> Self:
        stored = Size(frame.width, frame.height)
        width = max(1, round(frame.width * pixel_aspect))
        matrix = frame.side_data.get("DISPLAYMATRIX")
        # The matrix takes a stored (x, y) to (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        if abs(b) > abs(a):
            return cls(stored, Size(frame.height, width), True, c < 0, b < 0)
        return cls(stored, Size(width, frame.height), False, a < 0, d < 0)

    @property
    def is_plain(self) -> bool:
        return self == Geometry(self.stored, self.stored)

    def before_turning(self, size: Size) -> Size:
        return Size(size.height, size.width) if self.transposed else size

    def turn(self, image: Image) -> Image:
        if self.transposed:
            image = cast(Image, cv2.transpose(image))
        if self.mirrored:
            image = cast(Image, cv2.flip(image, 1))
        if self.upside_down:
            image = cast(Image, cv2.flip(image, 0))
        return np.ascontiguousarray(image)


class DecodedPicture:
    """A `Picture` over a decoder's frame. Any thread may use it, also after its source is closed.

    Of an interlaced frame it shows one field, since the two were taken at different moments.
    """

    __slots__ = ("_frame", "_geometry", "_greys")

    def __init__(self, frame: av.VideoFrame, geometry: Geometry) -> None:
        self._frame = frame
        self._geometry = geometry
        self._greys: dict[Size, Image] = {}

    @property
    def size(self) -> Size:
        return self._geometry.upright

    def grey(self, size: Size) -> Image:
        """From the luma plane alone. Tracks, the detector and the drift test may all ask for one size."""
        if size not in self._greys:
            self._greys[size] = self._converted("gray", size)
        return self._greys[size]

    def bgr(self, size: Size) -> Image:
        return self._converted("bgr24", size)

    def _converted(self, layout: str, upright: Size) -> Image:
        frame, size = self._frame, self._geometry.before_turning(upright)
        # Fields must stay apart until one is picked.
        height = frame.height if frame.interlaced_frame else size.height
        if (
            layout == "gray"
            and (size.width, height) == self._geometry.stored
            and frame.format.name in _LUMA_FIRST
        ):
            image = _full_range_luma(frame)
        else:
            image = _reformatted(frame, layout, Size(size.width, height))
        return self._geometry.turn(resized(image[::2], size) if frame.interlaced_frame else image)


def _full_range_luma(frame: av.VideoFrame) -> Image:
    """The very values that a converter gives, in a third of the time. A copy, which lets the frame go."""
    plane = frame.planes[0]
    luma = np.ndarray((frame.height, frame.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
    if frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj"):
        return luma.copy()
    return cast(Image, cv2.addWeighted(luma, _STRETCH, luma, 0, -_BLACK * _STRETCH))


def _reformatted(frame: av.VideoFrame, layout: str, size: Size) -> Image:
    converted = _per_thread.converter_for(frame.width, frame.height, layout, size).reformat(
        frame,
        *size,
        layout,
        interpolation=_METHODS[layout],
        src_color_range=frame.color_range,
        dst_color_range=ColorRange.JPEG,
        threads=1,
    )
    return cast(Image, converted.to_ndarray())
