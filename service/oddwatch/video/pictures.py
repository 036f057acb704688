"""Decoded pictures, converted only as far as a caller asks."""

import threading
from dataclasses import dataclass
from typing import Self, cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from oddwatch.scoring.pictures import resized
from oddwatch.types import Image, Size

# Formats whose first plane is 8-bit luma, which is used where it lies.
_LUMA_FIRST = frozenset(
    ["gray", "nv12", "nv21", *(f"yuv{j}{kind}p" for j in ("", "j") for kind in (411, 420, 422, 440, 444))]
)
# Video's luma usually runs from 16 to 235.
_TO_FULL_RANGE = np.clip(np.rint((np.arange(256) - 16) * 255 / 219), 0, 255).astype(np.uint8)


class _PerThread(threading.local):
    """A converter is slow to set up and not thread-safe, so each thread keeps one for each target format."""

    def __init__(self) -> None:
        self.converters = {"gray": VideoReformatter(), "bgr24": VideoReformatter()}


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

    __slots__ = ("_frame", "_geometry")

    def __init__(self, frame: av.VideoFrame, geometry: Geometry) -> None:
        self._frame = frame
        self._geometry = geometry

    @property
    def size(self) -> Size:
        return self._geometry.upright

    def grey(self, size: Size) -> Image:
        frame = self._frame
        layout = frame.format.name
        if layout in _LUMA_FIRST:
            plane = frame.planes[0]
            luma = np.asarray(plane).reshape(-1, plane.line_size)[: frame.height, : frame.width]
            limited = frame.color_range != ColorRange.JPEG and not layout.startswith(("yuvj", "gray"))
        else:
            luma, limited = self._converted("gray", self._geometry.stored), False
        grey = resized(luma[::2] if frame.interlaced_frame else luma, self._geometry.before_turning(size))
        return self._geometry.turn(cast(Image, cv2.LUT(grey, _TO_FULL_RANGE)) if limited else grey)

    def bgr(self, size: Size) -> Image:
        size = self._geometry.before_turning(size)
        if self._frame.interlaced_frame:
            image = resized(self._converted("bgr24", Size(size.width, self._frame.height))[::2], size)
        else:
            image = self._converted("bgr24", size)
        return self._geometry.turn(image)

    def _converted(self, layout: str, size: Size) -> Image:
        frame = _per_thread.converters[layout].reformat(
            self._frame,
            *size,
            layout,
            interpolation=Interpolation.AREA,
            src_color_range=self._frame.color_range,
            dst_color_range=ColorRange.JPEG,
            threads=1,
        )
        return cast(Image, frame.to_ndarray())
