"""A video file as a clip."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from av.container import InputContainer
from av.format import Flags

from oddwatch.errors import SourceError
from oddwatch.types import Frame, Size
from oddwatch.video.containers import SELF_CONTAINED_FORMATS, has_timestamps, video_stream
from oddwatch.video.decoding import Decoded, Decoder
from oddwatch.video.limits import Limits
from oddwatch.video.timeline import DEFAULT_FPS, Timeline, assumed_rate

# Why FFmpeg would not open a file, by how the file begins.
_CAUSES = {
    rb"\Z": "empty file; copy or download it again",
    rb"\s*(ffconcat|#EXTM3U|\[playlist\]|v=0\s|file\s+\S|(\w+://\S+\s*)+\Z)|.*<(MPD|asx|smil|playlist)\b": (
        "playlist, not video; give the files that it names"
    ),
    rb".*<(!doctype html|html|head|body|script)\b": "web page, not video; sign in and download it again",
    rb"....ftyp(hei[cx]|mif1|avif)|\x89PNG|II\*\x00|MM\x00\*|BM|RIFF....WEBP|\xff\xd8\xff": (
        "picture, not video; give a folder of frames"
    ),
    rb"....(ftyp|mdat|wide|free)": (
        "MP4 index missing; the recording is unfinished or was cut off, so finish it or copy it again"
    ),
    rb"PK\x03\x04|\x1f\x8b|Rar!|7z\xbc\xaf": "archive, not video; unpack it first",
    rb"": "not a video format that can be read; export it as MP4",
}
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# A closing line after the last picture, as multipart MJPEG has, is no damage.
_TRAILER_BYTES = 256
# Headers round a duration, and edit lists trim it.
_DURATION_SLACK_S = 0.5


class VideoFile:
    live = False

    def __init__(
        self,
        path: Path,
        *,
        name: str,
        label: str,
        fps: float | None,
        fallback_fps: float | None,
        limits: Limits,
    ) -> None:
        """Reads the header, so that a file which is unusable or past a limit is refused at once.

        `label` is what messages call the file.
        """
        self.name = name
        self.notes: list[str] = []
        self._path, self._label, self._limits = path, label, limits
        with self._open() as (container, stream):
            self._stamped = has_timestamps(container)
            if self._stamped or stream.codec_context.framerate:
                self._rate_hz = float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS)
                if fps is not None:
                    self.notes.append(f"{label}: it states its own frame rate, so --fps is not used")
            else:
                self._rate_hz, note = assumed_rate(label, fps, fallback_fps)
                self.notes.append(note)
            self._promised_s = _promised_duration_s(container, stream) if self._stamped else 0.0
            self.expected_frames: int | None = (
                stream.frames or round(self._promised_s * self._rate_hz) or None
            )
            self._check_size(stream)
            if limits.frames is not None or limits.duration_s is not None:
                self._check_length(container, stream)

    def frames(self) -> Iterator[Frame]:
        timeline = Timeline(1 / self._rate_hz)
        index, time_s = -1, 0.0
        for index, (picture, stamp_s, smeared) in enumerate(self._decoded()):
            time_s, after_gap = timeline.place(stamp_s if self._stamped else None)
            self._limits.check_size(self._label, picture.size)
            self._limits.check_position(self._label, index, time_s)
            yield Frame(index, time_s, picture, after_gap or smeared)
        if index < 0:
            raise SourceError(f"{self._label}: no picture in it can be decoded; it is damaged or encrypted")

    def _decoded(self) -> Iterator[Decoded]:
        with self._open() as (container, stream):
            stream.codec_context.options = dict(self._decoder_options())
            decoder, time_base_s = Decoder.of(stream), float(stream.time_base)
            cut_short, read_bytes, end = False, 0, 0
            try:
                for packet in container.demux(stream):
                    if not packet.size:
                        continue
                    read_bytes = (packet.pos or read_bytes) + packet.size
                    end = max(end, (packet.pts or packet.dts or 0) + (packet.duration or 0))
                    pictures = decoder.decode(packet)
                    if not pictures:
                        self._check_size(stream)
                    yield from pictures
            except av.FFmpegError:
                cut_short = (container.size or 0) - read_bytes > _TRAILER_BYTES
            yield from decoder.decode(None)
        cut_short |= self._promised_s - end * time_base_s > _DURATION_SLACK_S + 1 / self._rate_hz
        cause = "it is cut short" if cut_short else "it is damaged"
        note = f"{self._label}: part of it is unreadable and was skipped; {cause}"
        if (cut_short or decoder.faults) and note not in self.notes:
            self.notes.append(note)

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        try:
            container = av.open(
                f"file:{self._path}",  # Or a colon in the name would make it a URL.
                options=self._decoder_options(),
                container_options={"format_whitelist": SELF_CONTAINED_FORMATS},
            )
        except av.FFmpegError:
            raise SourceError(f"{self._label}: {_why_unreadable(self._path)}") from None
        with container:
            yield container, video_stream(container, self._label)

    def _decoder_options(self) -> dict[str, str]:
        """Keeps a decoder from allocating a huge picture. It counts its own padding, hence the margin."""
        return {} if self._limits.pixels is None else {"max_pixels": str(2 * self._limits.pixels)}

    def _check_size(self, stream: av.VideoStream) -> None:
        self._limits.check_size(self._label, Size(stream.codec_context.width, stream.codec_context.height))

    def _check_length(self, container: InputContainer, stream: av.VideoStream) -> None:
        """Walks the packets without decoding them, since a header's duration may be absent or wrong."""
        timeline, time_base_s = Timeline(1 / self._rate_hz), float(stream.time_base)
        packets = (packet for packet in container.demux(stream) if packet.size and not packet.is_discard)
        with suppress(av.FFmpegError):  # Decoding meets the same damage, and reports it.
            for index, packet in enumerate(packets):
                stamp_s = packet.dts * time_base_s if self._stamped and packet.dts is not None else None
                self._limits.check_position(self._label, index, timeline.place(stamp_s).time_s)


def _promised_duration_s(container: InputContainer, stream: av.VideoStream) -> float:
    """Zero if the header gives none for the video, or one that clock jumps can falsify."""
    if container.format.flags & Flags.ts_discont.value or container.duration_estimation_method == "bitrate":
        return 0.0
    if container.format.name == "avi":  # FFmpeg shrinks the duration of a cut AVI to fit, but not this.
        return stream.frames * float(stream.time_base)
    if stream.duration:
        return stream.duration * float(stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


def _why_unreadable(path: Path) -> str:
    try:
        with path.open("rb") as file:
            start = file.read(1024).removeprefix(_BYTE_ORDER_MARK)
    except OSError as error:
        return f"it can't be read ({error.strerror})"
    return next(cause for sign, cause in _CAUSES.items() if re.match(sign, start, re.IGNORECASE | re.DOTALL))
