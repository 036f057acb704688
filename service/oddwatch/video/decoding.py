"""Packets to pictures, and which of the pictures can't be trusted."""

import os
from typing import NamedTuple, Self

import av
from av.video.codeccontext import VideoCodecContext

from oddwatch.video.h264 import LossDetector, is_length_framed
from oddwatch.video.pictures import DecodedPicture, Geometry

# One core decodes this much far faster than it is scored, and threads cost CPU time.
_FILE_PIXELS_PER_THREAD = 1024 * 576
# Each further thread holds a live picture back by one frame, so it is only for what one core can't carry.
_LIVE_PIXELS_PER_THREAD = 2048 * 1536
_MOST_THREADS = 4
# Some streams never send another key frame and refresh piece by piece. By now they have done so.
_LONGEST_SMEAR_FRAMES = 300
# FFmpeg withholds the H.265 pictures that build on a lost one, and reports nothing. Reordering alone never
# leaves this many packets in a row without a picture.
_WITHHELD_PICTURES = 4


class Decoded(NamedTuple):
    picture: DecodedPicture
    stamp_s: float | None
    after_gap: bool


class Decoder:
    """Decodes one stream, skipping what it can't read.

    A picture is built on those before it, so damage smears every one up to the next key frame.
    """

    def __init__(
        self,
        context: VideoCodecContext,
        time_base_s: float,
        *,
        pixel_aspect: float = 0,
        live: bool = False,
        has_pts: bool = True,
    ) -> None:
        """`pixel_aspect` is the container's, which overrides the codec's; zero if it states none."""
        share = _LIVE_PIXELS_PER_THREAD if live else _FILE_PIXELS_PER_THREAD
        context.thread_type = "FRAME"
        context.thread_count = min(
            1 + context.width * context.height // share, _MOST_THREADS, os.cpu_count() or 1
        )
        self._context = context
        self._time_base_s = time_base_s
        self._pixel_aspect = pixel_aspect
        self._has_pts = has_pts
        self._smeared_frames = 0
        self._fruitless_packets = 0
        self._awaits_key_packet = False
        self.geometry: Geometry | None = None
        self.faults = 0
        header = context.extradata or b""
        self._losses = (
            LossDetector(header) if context.name == "h264" and not is_length_framed(header) else None
        )

    @classmethod
    def of(cls, stream: av.VideoStream, *, live: bool = False) -> Self:
        aspect = float(stream.sample_aspect_ratio or 0)
        # These store only when to decode a picture. What FFmpeg guesses from that is out of order.
        has_pts = stream.container.format.name not in ("avi", "asf")
        return cls(
            stream.codec_context, float(stream.time_base), pixel_aspect=aspect, live=live, has_pts=has_pts
        )

    def decode(self, packet: av.Packet | None) -> list[Decoded]:
        """The pictures that this packet completes. `None` ends the stream and gives those still held."""
        if packet is not None:
            follows_loss = self._losses is not None and self._losses.follows_loss(memoryview(packet))
            if packet.is_corrupt or (follows_loss and not packet.is_keyframe):
                self._lose_packet()
            elif packet.is_keyframe:
                self._awaits_key_packet = False
        try:
            frames = self._context.decode(packet)
        except av.FFmpegError:
            self._lose_packet()
            return []
        if self.geometry and packet is not None and not packet.is_discard and not frames:
            self._fruitless_packets += 1
        return [self._describe(frame) for frame in frames]

    def _lose_packet(self) -> None:
        self.faults += 1
        self._smeared_frames = _LONGEST_SMEAR_FRAMES
        # A key frame from before the loss may still be waiting its turn in the decoder, and heals nothing.
        self._awaits_key_packet = True

    def _describe(self, frame: av.VideoFrame) -> Decoded:
        after_gap = self._smeared_frames > 0
        if frame.is_corrupt or frame.decode_error_flags:
            self.faults += 1
            self._smeared_frames, after_gap = _LONGEST_SMEAR_FRAMES, True
        elif frame.key_frame and not self._awaits_key_packet:
            self._smeared_frames = 0
        elif after_gap:
            self._smeared_frames -= 1

        if self._fruitless_packets >= _WITHHELD_PICTURES and self._context.name == "hevc":
            self.faults += 1
            after_gap = True
        self._fruitless_packets = 0

        if self.geometry is None or self.geometry.stored != (frame.width, frame.height):
            after_gap |= self.geometry is not None
            aspect = self._pixel_aspect or float(self._context.sample_aspect_ratio or 1)
            self.geometry = Geometry.of(frame, aspect)
            self._pixel_aspect = 0  # The container describes only the size that it starts with.

        stamp = frame.best_effort_timestamp if self._has_pts else frame.dts
        stamp_s = None if stamp is None else stamp * self._time_base_s
        return Decoded(DecodedPicture(frame, self.geometry), stamp_s, after_gap)
