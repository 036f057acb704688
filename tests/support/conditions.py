"""Light, weather and codecs, laid over any frames at the strengths that real cameras show.

Each takes frames and returns frames; those that are random take a seed. `CONDITIONS` lists them by name.
Frames keep their indices and times, so a clip's labels still fit.
"""

import math
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import av
import cv2
import numpy as np

from oddwatch.scoring.pictures import ArrayPicture
from oddwatch.types import Size


def _repainted(frames, paint):
    for frame in frames:
        image = frame.picture.bgr(frame.picture.size)
        yield replace(frame, picture=ArrayPicture(paint(image, frame.time_s)))


def _exposed(frames, gain_at):
    return _repainted(frames, lambda image, time_s: cv2.convertScaleAbs(image, alpha=gain_at(time_s)))


def brightness_step(frames, at_s=2.0, gain=0.55):
    """A lamp goes off, or a cloud covers the sun."""
    return _exposed(frames, lambda time_s: gain if time_s >= at_s else 1.0)


def brightness_ramp(frames, at_s=1.0, over_s=3.0, gain=0.5):
    return _exposed(frames, lambda time_s: float(np.interp(time_s, [at_s, at_s + over_s], [1.0, gain])))


def flicker(frames, depth=0.1, hz=3.3, seed=0):
    """Mains light beats against the shutter while the exposure hunts."""
    random = np.random.default_rng(seed)
    return _exposed(
        frames, lambda time_s: 1 + depth * (math.sin(math.tau * hz * time_s) + random.normal(0, 0.3))
    )


def colour_to_grey(frames, at_s=2.0):
    """The infrared filter swings out: no colour, and reds brighter than their luma."""
    infrared = np.array([[0.15, 0.35, 0.5]] * 3)
    return _repainted(
        frames, lambda image, time_s: cv2.transform(image, infrared) if time_s >= at_s else image
    )


def sensor_noise(frames, sigma=6.0, seed=0):
    """High gain at dusk; `sigma` is in grey levels."""
    random = np.random.default_rng(seed)

    def paint(image, time_s):
        noise = sigma * random.standard_normal((*image.shape[:2], 1), np.float32)
        return (image + noise).round().clip(0, 255).astype(np.uint8)

    return _repainted(frames, paint)


def rain(frames, streaks=120, seed=0):
    """A drop crosses the view within a frame or two, so each frame has streaks of its own."""
    random = np.random.default_rng(seed)

    def paint(image, time_s):
        height, width = image.shape[:2]
        tops = random.uniform((0, 0), (width, height), (streaks, 2))
        falls = random.uniform(0.03, 0.09, (streaks, 1)) * height * np.array([0.2, 1.0])
        lines = list(np.stack([tops, tops + falls], axis=1).astype(np.int32))
        wet = cv2.polylines(image.copy(), lines, False, (235, 235, 235), 1, cv2.LINE_AA)
        return cv2.addWeighted(image, 0.6, wet, 0.4, 0)

    return _repainted(frames, paint)


def camera_shake(frames, amplitude=0.006, seed=0):
    """A mast sways and rattles in the wind; `amplitude` is a share of the picture's width."""
    random = np.random.default_rng(seed)
    hz = np.array([[1.1, 3.7], [1.6, 4.9]])
    phases = random.uniform(0, math.tau, hz.shape)

    def paint(image, time_s):
        height, width = image.shape[:2]
        x, y = amplitude * width * np.sin(math.tau * hz * time_s + phases) @ (0.75, 0.25)
        matrix = np.array([[1, 0, x], [0, 1, y]])
        return cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)

    return _repainted(frames, paint)


def heavy_compression(frames, crf=36, keyframe_interval=30):
    """A round trip through H.264 at a low bit rate, with the pulse that each keyframe brings."""
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.options = {"crf": str(crf), "preset": "veryfast", "tune": "zerolatency"}
    encoder.pix_fmt, encoder.time_base, encoder.gop_size = "yuv420p", Fraction(1, 25), keyframe_interval
    encoder.thread_count = decoder.thread_count = 1

    def paint(image, time_s):
        height, width = image.shape[:2]
        if not encoder.is_open:
            encoder.width, encoder.height = width + width % 2, height + height % 2
        (packet,) = encoder.encode(av.VideoFrame.from_ndarray(image, format="bgr24"))
        (decoded,) = decoder.decode(packet)
        return decoded.to_ndarray(format="bgr24", width=width, height=height)

    return _repainted(frames, paint)


def dropped_frames(frames, share=0.15, seed=0):
    random = np.random.default_rng(seed)
    return (frame for frame in frames if random.random() >= share)


def repeated_frames(frames, share=0.15, seed=0):
    """A recorder fills a late frame's place with the picture before, so the next one jumps."""
    random = np.random.default_rng(seed)
    picture = None
    for frame in frames:
        if picture is None or random.random() >= share:
            picture = frame.picture
        yield replace(frame, picture=picture)


def twice_the_size(frames):
    for frame in frames:
        width, height = frame.picture.size
        yield replace(frame, picture=ArrayPicture(frame.picture.bgr(Size(2 * width, 2 * height))))


def half_the_rate(frames):
    return (frame for number, frame in enumerate(frames) if number % 2 == 0)


CONDITIONS = {
    condition.__name__: condition
    for condition in (
        brightness_step,
        brightness_ramp,
        flicker,
        colour_to_grey,
        sensor_noise,
        rain,
        camera_shake,
        heavy_compression,
        dropped_frames,
        repeated_frames,
        twice_the_size,
        half_the_rate,
    )
}


def under(condition, clip):
    """The clip, with the condition laid over it whenever it is read."""
    return SimpleNamespace(
        name=clip.name, live=False, expected_frames=None, notes=[], frames=lambda: condition(clip.frames())
    )
