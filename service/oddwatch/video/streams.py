"""One connection to a live camera."""

import time
from collections.abc import Callable, Iterator

import av
from av.container import InputContainer

from oddwatch.errors import SourceError
from oddwatch.types import Frame
from oddwatch.video.connecting import WENT_SILENT, connect, open_webcam
from oddwatch.video.containers import has_timestamps, video_stream
from oddwatch.video.decoding import Decoder
from oddwatch.video.limits import Limits
from oddwatch.video.packets import Packet, PacketKeeper
from oddwatch.video.timeline import LiveTimeline
from oddwatch.video.urls import check_url, looks_like_url, redact

# With the second or so that closing may take, a silent camera is given up within 10 s.
TIMEOUT_S = 8.0
# Pictures start at a key frame, and cameras that save bandwidth send one only every 10 or 20 s.
_KEY_FRAME_WAIT_S = 30.0


class StreamClip:
    live = True
    expected_frames: int | None = None

    def __init__(self, url: str, limits: Limits) -> None:
        check_url(url)
        self.name = redact(url)
        self.notes: list[str] = []
        self._url, self._limits = url, limits

    def frames(self) -> Iterator[Frame]:
        for frame in read_stream(self._url):
            self._limits.check_size(self.name, frame.picture.size)
            self._limits.check_position(self.name, frame.index, frame.time_s)
            yield frame


def read_stream(
    url: str,
    *,
    on_packet: Callable[[Packet], None] | None = None,
    allow_local: bool = False,
    clock: Callable[[], float] = time.monotonic,
    timeout_s: float = TIMEOUT_S,
) -> Iterator[Frame]:
    """A camera's frames, with index and time from zero, until it fails or ends: both raise `SourceError`.

    `on_packet` gets each compressed packet, before the frames that it completes. `allow_local` admits a
    webcam such as /dev/video0. Take frames promptly: for some streams their time is when they are read.
    """
    webcam = allow_local and not looks_like_url(url)
    with open_webcam(url) if webcam else connect(url, timeout_s) as container:
        connection = Connection(container, redact(url), clock, timeout_s)
        yield from connection.frames(on_packet)


class Connection:
    """The frames of a container that is open, by a live camera's rules."""

    def __init__(
        self,
        container: InputContainer,
        name: str,
        clock: Callable[[], float] = time.monotonic,
        timeout_s: float = TIMEOUT_S,
    ) -> None:
        self._container, self._name, self._clock, self._timeout_s = container, name, clock, timeout_s
        self._stream = video_stream(container, name)
        self._decoder = Decoder.of(self._stream, live=True)
        rate_hz = self._stream.codec_context.framerate
        self._timeline = LiveTimeline(1 / float(rate_hz) if rate_hz else None)
        self._stamped = has_timestamps(container)
        self._count = 0
        self._ending = "the stream ended"

    def frames(self, on_packet: Callable[[Packet], None] | None) -> Iterator[Frame]:
        keeper = PacketKeeper(self._stream, self._stamped)
        pictured_s = heard_s = self._clock()
        for packet in self._packets():
            now_s = self._clock()
            if packet.stream_index == self._stream.index:
                frames = self._decode(packet, now_s)
                if on_packet:
                    for kept in keeper.keep(packet, self._timeline.time_s, self._decoder.geometry):
                        on_packet(kept)
                yield from frames
                heard_s = self._clock()  # The time that the caller took is not the camera's silence.
                pictured_s = heard_s if frames else pictured_s
            elif now_s - heard_s > self._timeout_s:
                raise SourceError(f"{self._name}: {WENT_SILENT}")
            if now_s - pictured_s > _KEY_FRAME_WAIT_S:
                raise SourceError(f"{self._name}: its video can't be decoded; switch off stream encryption")
        yield from self._decode(None, self._clock())
        if self._container.format.name == "jpeg_pipe" and self._count == 1:
            self._ending = "it gives one picture, not video; use the camera's RTSP or MJPEG address"
        raise SourceError(f"{self._name}: {self._ending}")

    def _packets(self) -> Iterator[av.Packet]:
        try:
            yield from (packet for packet in self._container.demux() if packet.size)
        except av.FFmpegError as error:
            self._ending = WENT_SILENT if isinstance(error, TimeoutError) else "the stream broke off"

    def _decode(self, packet: av.Packet | None, arrival_s: float) -> list[Frame]:
        frames = []
        for picture, stamp_s, smeared in self._decoder.decode(packet):
            time_s, after_gap = self._timeline.place(stamp_s if self._stamped else None, arrival_s)
            frames.append(Frame(self._count, time_s, picture, after_gap or smeared))
            self._count += 1
        return frames
