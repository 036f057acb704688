"""MP4 files that a browser plays, and JPEG snapshots."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import dropwhile, groupby
from pathlib import Path
from typing import Self, cast

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from oddwatch.errors import OddwatchError, SourceError
from oddwatch.scoring.pictures import resized
from oddwatch.types import GAP_S, Image, Picture, Size
from oddwatch.video.decoding import Decoded, Decoder
from oddwatch.video.h264 import has_sequence_parameters, is_length_framed
from oddwatch.video.packets import Packet
from oddwatch.video.timeline import DEFAULT_FPS, Timeline

# MPEG's own clock, of which every usual frame rate's step is a whole number of ticks.
_TICKS_PER_S = 90_000
_TIME_BASE = Fraction(1, _TICKS_PER_S)
# Writing shares the machine with scoring, so speed counts for more than size.
_ENCODER_OPTIONS = {"preset": "veryfast", "crf": "21"}
# The encoder holds a picture for each thread, B-frame and frame of look-ahead: by default, four times this memory.
_CLIP_OPTIONS = _ENCODER_OPTIONS | {"threads": "1", "bf": "0", "rc-lookahead": "3"}
_BROWSER_PIXEL_FORMATS = ("yuv420p", "yuvj420p")


def encode_jpeg(picture: Picture | Image, *, max_width: int | None = None, quality: int = 85) -> bytes:
    """A picture or BGR array, scaled down to `max_width` if it is wider."""
    if not isinstance(picture, np.ndarray):
        image = picture.bgr(_at_most(picture.size, max_width))
    else:
        image = resized(picture, _at_most(Size(picture.shape[1], picture.shape[0]), max_width))
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


class VideoWriter:
    """Encodes BGR arrays as H.264. Other sizes are scaled to `size`, and an odd side gains one pixel."""

    def __init__(
        self,
        path: str | Path,
        size: Size | tuple[int, int],
        fps: float,
        options: Mapping[str, str] = _ENCODER_OPTIONS,
    ) -> None:
        self._size, self._fps = Size(*size), fps
        self._container = _create(path)
        rate = Fraction(fps).limit_denominator(1001)
        self._stream = self._container.add_stream("libx264", rate=rate, options=dict(options))
        context = self._stream.codec_context
        context.width, context.height = (side + side % 2 for side in self._size)
        context.pix_fmt, context.time_base = "yuv420p", _TIME_BASE
        context.colorspace, context.color_range = Colorspace.ITU601, ColorRange.MPEG
        self._converter = VideoReformatter()
        self._next_s = 0.0
        self._ticks = -1
        _start(self._container, path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def write(self, bgr: Image, time_s: float | None = None) -> None:
        """Show the picture at `time_s`, else one step after the last."""
        time_s = self._next_s if time_s is None else time_s
        self._next_s = time_s + 1 / self._fps
        self._ticks = max(round(time_s * _TICKS_PER_S), self._ticks + 1)
        width, height = self._size
        image = cv2.copyMakeBorder(
            resized(bgr, self._size), 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE
        )
        frame = self._converter.reformat(
            av.VideoFrame.from_numpy_buffer(cast(Image, image), "bgr24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU601,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        frame.pts, frame.time_base = self._ticks, _TIME_BASE
        frame.duration = round(_TICKS_PER_S / self._fps)
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode(None))


def write_clip(
    path: str | Path,
    packets: Sequence[Packet],
    *,
    edit: Callable[[Image], Image] | None = None,
    for_browser: bool = True,
) -> None:
    """Save a camera's packets, from the first key frame on. They may span reconnects.

    H.264 that a browser plays is copied as it is, and so is H.265 that is not `for_browser`. Anything else is
    encoded anew, and so is every clip with an `edit`, which is given each upright BGR picture and may change
    it in place.
    """
    packets = list(dropwhile(lambda packet: not packet.is_keyframe, packets))
    geometries = {packet.encoding.geometry for packet in packets} - {None}
    if not geometries:
        raise SourceError("no clip can be made: the camera has not sent a whole picture yet")
    geometry = geometries.pop()
    encodings = {(each.codec, each.header, each.pixel_format) for each in (p.encoding for p in packets)}
    codec, header, pixel_format = encodings.pop()
    uniform = not geometries and not encodings
    playable = codec == "h264" and pixel_format in _BROWSER_PIXEL_FORMATS
    copyable = playable or (codec == "hevc" and not for_browser and not is_length_framed(header))
    ticks, step_s = _showing_ticks(packets)
    if geometry and geometry.is_plain and uniform and copyable and edit is None:
        _copy(path, packets, ticks, geometry.stored, step_s)
    else:
        _encode(path, packets, ticks, step_s, edit)


def _showing_ticks(packets: Sequence[Packet]) -> tuple[list[int], float]:
    """When to show each packet, with the clock's jumps closed up, and the usual step in seconds."""
    # Pictures are sent out of order only between two key frames, and only by a fraction of a second.
    runs: list[list[int]] = []
    previous_s = None
    for index, packet in enumerate(packets):
        stamp_s = packet.stamp_s
        if packet.is_keyframe or stamp_s is None or previous_s is None or abs(stamp_s - previous_s) > GAP_S:
            runs.append([])
        runs[-1].append(index)
        previous_s = stamp_s
    order = [index for run in runs for index in sorted(run, key=lambda index: packets[index].stamp_s or 0)]
    steps_s = np.diff(np.unique([packet.stamp_s for packet in packets if packet.stamp_s is not None]))
    timeline = Timeline(float(np.median(steps_s)) if steps_s.size else 1 / DEFAULT_FPS)
    ticks, last = [0] * len(packets), -1
    for index in order:
        time_s = timeline.place(packets[index].stamp_s).time_s
        ticks[index] = last = max(round(time_s * _TICKS_PER_S), last + 1)
    return ticks, timeline.usual_step_s


def _copy(path: str | Path, packets: Sequence[Packet], ticks: list[int], size: Size, step_s: float) -> None:
    in_order = sorted(ticks)
    # Each picture must be decoded by the time that it is shown.
    lead = max(decoded - shown for decoded, shown in zip(in_order, ticks, strict=True))
    with _create(path) as container:
        codec = packets[0].encoding.codec
        stream = container.add_mux_stream(codec, width=size.width, height=size.height, time_base=_TIME_BASE)
        _start(container, path)
        for packet, shown, decoded in zip(packets, ticks, in_order, strict=True):
            needs_header = packet is packets[0] and not (
                codec == "h264" and has_sequence_parameters(packet.data)
            )
            copy = av.Packet(packet.encoding.header + packet.data if needs_header else packet.data)
            copy.stream, copy.time_base, copy.is_keyframe = stream, _TIME_BASE, packet.is_keyframe
            copy.pts, copy.dts, copy.duration = shown, decoded - lead, round(step_s * _TICKS_PER_S)
            container.mux(copy)


def _encode(
    path: str | Path,
    packets: Sequence[Packet],
    ticks: list[int],
    step_s: float,
    edit: Callable[[Image], Image] | None,
) -> None:
    size = next(packet.encoding.geometry.upright for packet in packets if packet.encoding.geometry)
    with VideoWriter(path, size, 1 / step_s, _CLIP_OPTIONS) as writer:
        for picture, time_s, _ in _decoded(packets, ticks):
            image = picture.bgr(size)
            writer.write(edit(image) if edit else image, time_s)


def _decoded(packets: Sequence[Packet], ticks: list[int]) -> Iterator[Decoded]:
    timed = zip(packets, ticks, strict=True)
    for (codec, header), run in groupby(
        timed, lambda pair: (pair[0].encoding.codec, pair[0].encoding.header)
    ):
        context = cast(VideoCodecContext, av.CodecContext.create(codec, "r"))
        context.extradata = header or None
        decoder = Decoder(context, 1 / _TICKS_PER_S)
        for packet, shown in run:
            copy = av.Packet(packet.data)
            copy.pts = shown
            # What the camera's container said of the picture's shape is in no packet.
            decoder.geometry = packet.encoding.geometry or decoder.geometry
            yield from decoder.decode(copy)
        yield from decoder.decode(None)


def _create(path: str | Path) -> OutputContainer:
    """The index goes first, so that a browser can start playing before it has the whole file."""
    return av.open(f"file:{path}", "w", format="mp4", container_options={"movflags": "+faststart"})


def _start(container: OutputContainer, path: str | Path) -> None:
    try:
        container.start_encoding()
    except OSError as error:
        raise OddwatchError(f"{path}: it can't be written ({error.strerror})") from None


def _at_most(size: Size, max_width: int | None) -> Size:
    if max_width is None or size.width <= max_width:
        return size
    return Size(max_width, max(1, round(size.height * max_width / size.width)))
