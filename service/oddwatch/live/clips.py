"""Turns cut packets into clips, one at a time and at low priority, since some must be encoded anew."""

import logging
import os
import queue
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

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


class _Order(NamedTuple):
    wrap: Callable[[bytes], Message]
    packets: list[Packet]
    camera: CameraSettings
    for_browser: bool


class ClipPress:
    def __init__(self, outlet: Outlet, scratch: Path) -> None:
        self._outlet = outlet
        self._scratch = scratch
        self._orders: queue.Queue[_Order | None] = queue.Queue()
        self._thread = threading.Thread(target=self._run, name="clips", daemon=True)
        self._thread.start()

    def order(self, key: str, packets: list[Packet], camera: CameraSettings) -> None:
        if self._orders.qsize() < BACKLOG:
            self._orders.put(_Order(partial(ClipMade, key), packets, camera, for_browser=True))
        else:
            log.warning("an event gets no clip: %d others are waiting to be written", BACKLOG)

    def order_sample(self, clip: SampleClip, packets: list[Packet], camera: CameraSettings) -> None:
        """Leaves room for events' clips. If this one is skipped, another will do as well."""
        if self._orders.qsize() < BACKLOG / 2:
            self._orders.put(_Order(partial(SampleMade, clip), packets, camera, for_browser=False))

    def close(self, timeout_s: float) -> None:
        self._orders.put(None)
        self._thread.join(timeout_s)

    def _run(self) -> None:
        if sys.platform == "linux":  # Elsewhere, priority belongs to the whole process.
            os.nice(NICENESS)
        while order := self._orders.get():
            try:
                self._press(order)
            except Exception as error:
                log.warning("a clip could not be made: %s", error)
            del order
            self._orders.task_done()

    def _press(self, order: _Order) -> None:
        path, camera = self._scratch / f"{new_key()}.mp4", order.camera
        edit = partial(blanked, camera=camera) if camera.blank_zones and camera.ignored_zones else None
        try:
            write_clip(path, order.packets, edit=edit, for_browser=order.for_browser)
            self._outlet(order.wrap(path.read_bytes()))
        finally:
            path.unlink(missing_ok=True)
