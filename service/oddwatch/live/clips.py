"""Turns cut packets into clips, one at a time and at low priority, since some must be encoded anew."""

import logging
import os
import queue
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from oddwatch.live.messages import ClipMade, Message, Outlet, SampleMade
from oddwatch.live.stills import blanked
from oddwatch.settings import CameraSettings
from oddwatch.store.events import new_key
from oddwatch.store.samples import SampleClip
from oddwatch.video.packets import Packet
from oddwatch.video.writing import write_clip

log = logging.getLogger(__name__)

BACKLOG = 32
NICENESS = 10
Wrap = Callable[[bytes], Message]


class ClipPress:
    def __init__(self, outlet: Outlet, scratch: Path) -> None:
        self._outlet = outlet
        self._scratch = scratch
        self._orders: queue.Queue[tuple[Wrap, list[Packet], CameraSettings] | None] = queue.Queue()
        self._thread = threading.Thread(target=self._run, name="clips", daemon=True)
        self._thread.start()

    def order(self, key: str, packets: list[Packet], camera: CameraSettings) -> None:
        if self._orders.qsize() < BACKLOG:
            self._orders.put((partial(ClipMade, key), packets, camera))
        else:
            log.warning("an event gets no clip: %d others are waiting to be written", BACKLOG)

    def order_sample(self, clip: SampleClip, packets: list[Packet], camera: CameraSettings) -> None:
        """Leaves room for events' clips. If this one is skipped, another will do as well."""
        if self._orders.qsize() < BACKLOG / 2:
            self._orders.put((partial(SampleMade, clip), packets, camera))

    def close(self, timeout_s: float) -> None:
        self._orders.put(None)
        self._thread.join(timeout_s)

    def _run(self) -> None:
        if sys.platform == "linux":  # Elsewhere, priority belongs to the whole process.
            os.nice(NICENESS)
        while order := self._orders.get():
            try:
                self._press(*order)
            except Exception as error:
                log.warning("a clip could not be made: %s", error)
            del order
            self._orders.task_done()

    def _press(self, wrap: Wrap, packets: list[Packet], camera: CameraSettings) -> None:
        path = self._scratch / f"{new_key()}.mp4"
        private = camera.blank_zones and camera.ignored_zones
        try:
            write_clip(path, packets, edit=partial(blanked, camera=camera) if private else None)
            self._outlet(wrap(path.read_bytes()))
        finally:
            path.unlink(missing_ok=True)
