"""A camera's compressed pictures, as plain values that outlive its connection."""

from dataclasses import dataclass

import av
from av.bitstream import BitStreamFilterContext

from oddwatch.video.h264 import is_length_framed
from oddwatch.video.pictures import Geometry


@dataclass(frozen=True, slots=True)
class Encoding:
    """What it takes to decode a packet."""

    codec: str
    header: bytes
    pixel_format: str | None
    geometry: Geometry | None
    """Unknown until the connection's first picture is out."""


@dataclass(frozen=True, slots=True)
class Packet:
    data: bytes
    is_keyframe: bool
    time_s: float
    """The time of the newest frame when this came. It never falls within one connection."""
    stamp_s: float | None
    """When to show it, by the camera's own clock."""
    encoding: Encoding

    @property
    def size(self) -> int:
        return len(self.data)


class PacketKeeper:
    """Copies one connection's packets out of FFmpeg, with H.264 always framed by start codes."""

    def __init__(self, stream: av.VideoStream, stamped: bool) -> None:
        self._context = stream.codec_context
        self._time_base_s = float(stream.time_base)
        self._stamped = stamped
        self._header = self._context.extradata or b""
        self._reframer = None
        if self._context.name == "h264" and is_length_framed(self._header):
            # This filter also puts the header before every key frame.
            self._reframer, self._header = BitStreamFilterContext("h264_mp4toannexb", stream), b""

    def keep(self, packet: av.Packet, time_s: float, geometry: Geometry | None) -> list[Packet]:
        """Uses the packet up, so decode it first."""
        encoding = Encoding(self._context.name, self._header, self._context.pix_fmt, geometry)
        stamp_s: float | None = time_s
        if self._stamped:
            stamp_s = None if packet.pts is None else packet.pts * self._time_base_s
        try:
            parts = self._reframer.filter(packet) if self._reframer else [packet]
        except av.FFmpegError:
            return []
        return [Packet(bytes(part), part.is_keyframe, time_s, stamp_s, encoding) for part in parts]
