"""Reads one camera for ever, into a queue that drops what has waited too long."""

import itertools
import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from oddwatch.errors import SourceError
from oddwatch.live.recording import PacketRing
from oddwatch.types import Frame
from oddwatch.video.packets import Encoding, Packet
from oddwatch.video.pictures import Geometry
from oddwatch.video.plaza import DEMO
from oddwatch.video.sources import open_source
from oddwatch.video.streams import read_stream
from oddwatch.video.timeline import DEFAULT_FPS
from oddwatch.video.urls import looks_like_url
from oddwatch.video.writing import encode_jpeg

log = logging.getLogger(__name__)

DEMO_URL = "demo:plaza"
FIRST_RETRY_S = 0.5
LAST_RETRY_S = 4.0
"""With a time-out of 10 s, a camera is back within 15 s of its stream."""
STEADY_S = 10.0
"""A connection that lasted this long resets the back-off."""
MAX_FPS = 60
"""Bounds the queue when frames come faster than any camera's."""


@dataclass(frozen=True, slots=True)
class Arrival:
    frame: Frame
    at: float
    """Unix time."""
    monotonic_s: float


class FrameQueue:
    """Gives up its oldest frames, so that lag never passes `max_lag_s`."""

    def __init__(self, max_lag_s: float) -> None:
        self.dropped = 0
        self._max_lag_s = max_lag_s
        self._waiting: deque[Arrival] = deque()
        self._changed = threading.Condition()

    def put(self, arrival: Arrival) -> None:
        with self._changed:
            waiting = self._waiting
            waiting.append(arrival)
            oldest_s = arrival.monotonic_s - self._max_lag_s
            while waiting[0].monotonic_s < oldest_s or len(waiting) > self._max_lag_s * MAX_FPS:
                self.dropped += 1
                if waiting.popleft().frame.after_gap:
                    waiting[0] = replace(waiting[0], frame=replace(waiting[0].frame, after_gap=True))
            self._changed.notify()

    def get(self, timeout_s: float) -> Arrival | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, timeout_s)
            return self._waiting.popleft() if self._waiting else None


class Ingest:
    """Frames are numbered and timed from the first one on, across every reconnect."""

    def __init__(self, camera: str, url: str, max_lag_s: float) -> None:
        self.queue = FrameQueue(max_lag_s)
        self.ring = PacketRing(max_lag_s)
        self.latest: Arrival | None = None
        self.fault: str | None = None
        self.reconnects = 0
        self.decode_s = 0.0
        self._camera = camera
        self._url = url
        self._offset_s: float | None = None
        self._stopping = threading.Event()
        threading.Thread(target=self._run, name=f"ingest {camera}", daemon=True).start()

    def stop(self) -> None:
        """Returns at once: a read that is under way ends at its next frame or its time-out."""
        self._stopping.set()

    def _run(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self._stopping.is_set():
            began_s = time.monotonic()
            try:
                self._read()
                return
            except SourceError as error:
                fault = str(error)
            except Exception as error:  # Its text may quote the URL, so only its type is told.
                fault = f"reading failed unexpectedly ({type(error).__name__})"
            if fault != self.fault and not self._stopping.is_set():
                log.warning('camera "%s": %s', self._camera, fault, extra={"camera": self._camera})
            self.fault = fault
            if time.monotonic() - began_s > STEADY_S and self._had_frames_since(began_s):
                retry_s = FIRST_RETRY_S
            self._stopping.wait(retry_s)
            retry_s = min(2 * retry_s, LAST_RETRY_S)
            self.reconnects += 1

    def _had_frames_since(self, monotonic_s: float) -> bool:
        return self.latest is not None and self.latest.monotonic_s > monotonic_s

    def _read(self) -> None:
        self._offset_s = None
        for frame in self._frames():
            if self._stopping.is_set():
                return
            if frame.index == 0 and (self.fault or not self.latest):
                log.info('camera "%s": connected', self._camera, extra={"camera": self._camera})
            index = self.latest.frame.index + 1 if self.latest else 0
            after_gap = frame.after_gap or (frame.index == 0 and index > 0)
            frame = Frame(index, self._on_own_clock(frame.time_s), frame.picture, after_gap)
            self.latest, self.fault = Arrival(frame, time.time(), time.monotonic()), None
            self.queue.put(self.latest)
            self.decode_s = time.thread_time()

    def _on_own_clock(self, connection_s: float) -> float:
        if self._offset_s is None:
            last = self.latest
            self._offset_s = last.frame.time_s + time.monotonic() - last.monotonic_s if last else 0.0
        return self._offset_s + connection_s

    def _keep(self, packet: Packet) -> None:
        self.ring.add(replace(packet, time_s=self._on_own_clock(packet.time_s)))

    def _frames(self) -> Iterator[Frame]:
        if looks_like_url(self._url):
            yield from read_stream(self._url, on_packet=self._keep)
            return
        webcam = Path(self._url).is_char_device()
        for frame in read_stream(self._url, allow_local=True) if webcam else self._played():
            size = frame.picture.size
            encoding = Encoding("mjpeg", b"", None, Geometry(size, size))
            self._keep(Packet(encode_jpeg(frame.picture), True, frame.time_s, frame.time_s, encoding))
            yield frame

    def _played(self) -> Iterator[Frame]:
        """A local source at the pace of its timestamps, over and over, with a gap at each new start."""
        clips = [DEMO.clip()] if self._url == DEMO_URL else open_source(self._url)
        began_s, start_s = time.monotonic(), 0.0
        for clip in itertools.cycle(clips):
            time_s = start_s
            for frame in clip.frames():
                time_s = start_s + frame.time_s
                self._stopping.wait(began_s + time_s - time.monotonic())
                yield replace(frame, time_s=time_s)
            start_s = time_s + 1 / DEFAULT_FPS
