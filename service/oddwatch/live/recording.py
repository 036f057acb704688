"""Keeps a camera's last seconds as it sent them, and cuts out what an event's clip needs."""

import math
import threading
from collections import deque

from oddwatch.video.packets import Packet

MARGIN_S = 5.0
"""A clip runs from the key frame at least this long before its event, to this long after."""
MAX_CLIP_S = 120.0
MAX_CLIP_BYTES = 64_000_000
REPORTED_WITHIN_S = 5.0
"""An event is known a little after its start."""


class PacketRing:
    """Filled by the camera's reader, and cut by its scoring thread, which is at most `max_lag_s` behind."""

    def __init__(self, max_lag_s: float) -> None:
        self._span_s = MARGIN_S + REPORTED_WITHIN_S + max_lag_s
        self._runs: deque[list[Packet]] = deque()
        """Each a key frame and the packets that depend on it."""
        self._size_bytes = 0
        self._time_s = 0.0
        self._takes: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def add(self, packet: Packet) -> None:
        with self._lock:
            self._time_s = packet.time_s
            if packet.is_keyframe:
                self._runs.append([])
            if self._runs:
                self._runs[-1].append(packet)
                self._size_bytes += packet.size
                self._trim()

    def begin(self, key: str, start_s: float, margin_s: float = MARGIN_S) -> None:
        with self._lock:
            self._takes[key] = start_s - margin_s, start_s - margin_s + MAX_CLIP_S

    def end(self, key: str, end_s: float, margin_s: float = MARGIN_S) -> None:
        with self._lock:
            if key in self._takes:
                first_s, last_s = self._takes[key]
                self._takes[key] = first_s, min(last_s, end_s + margin_s)

    def cut(self, *, everything: bool = False) -> dict[str, list[Packet]]:
        """The packets of each take that is complete, or that can grow no more."""
        with self._lock:
            done = [key for key, (_, last_s) in self._takes.items() if everything or self._time_s >= last_s]
            if self._takes and not done and self._size_bytes > MAX_CLIP_BYTES:
                done = [min(self._takes, key=self._takes.__getitem__)]  # Later ones still have room to grow.
            cut = {key: self._between(*self._takes.pop(key)) for key in done}
            if cut:
                self._trim()
            return cut

    def _between(self, first_s: float, last_s: float) -> list[Packet]:
        runs = (run for run in self._runs if run[-1].time_s >= first_s)
        return [packet for run in runs for packet in run if packet.time_s <= last_s]

    def _trim(self) -> None:
        wanted_s = min((first_s for first_s, _ in self._takes.values()), default=math.inf)
        wanted_s = min(wanted_s, self._time_s - self._span_s)
        # A take is cut once the ring passes the limit, and must not lose its start meanwhile.
        limit_bytes = MAX_CLIP_BYTES * (1.25 if self._takes else 0.5)
        while self._runs and (self._runs[0][-1].time_s < wanted_s or self._size_bytes > limit_bytes):
            self._size_bytes -= sum(packet.size for packet in self._runs.popleft())
