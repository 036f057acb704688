"""Video as a camera would have sent it, for measuring what cameras cost."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Literal, cast

import av
import cv2
import numpy as np

from oddwatch.types import Image, Size

Codec = Literal["h264", "h265"]

BITS_PER_PIXEL = 0.14
"""As cameras are usually set: at 15 frames/s, about 0.5 Mbit/s for 640×360 and 4 Mbit/s for 1080p."""
KEY_FRAME_EVERY_S = 2
NOISE_LEVELS = 2
"""A sensor's. Without it a still picture would cost nothing to decode."""
_ENCODERS = {"h264": ("libx264", {}), "h265": ("libx265", {"x265-params": "log-level=none"})}


def imitate_camera(
    path: Path, images: Iterable[Image], size: Size, fps: float, codec: Codec = "h264"
) -> None:
    """Write BGR images of that size as an MP4 file: noisy, at a set bit rate, and with none out of order."""
    encoder, options = _ENCODERS[codec]
    options = options | {
        "preset": "superfast",
        "tune": "zerolatency",
        "g": str(round(KEY_FRAME_EVERY_S * fps)),
        "b": str(round(BITS_PER_PIXEL * size.width * size.height * fps)),
    }
    random = np.random.default_rng(0)
    # Each picture gets another window on one sheet of noise, which is far quicker than drawing it anew.
    sheet = NOISE_LEVELS * random.standard_normal((2 * size.height, size.width, 3), np.float32)
    noise = sheet.round().astype(np.int8)
    with av.open(f"file:{path}", "w", format="mp4") as file:
        rate = Fraction(fps).limit_denominator(1001)
        stream = cast(av.VideoStream, file.add_stream(encoder, rate, options))
        stream.codec_context.width, stream.codec_context.height = size
        for image in images:
            top = random.integers(size.height)
            noisy = cv2.add(image, noise[top : top + size.height], dtype=cv2.CV_8U)
            file.mux(stream.encode(av.VideoFrame.from_numpy_buffer(cast(Image, noisy), "bgr24")))
        file.mux(stream.encode(None))
