"""The camera workers of one process. Orders go in, and messages come out."""

import time
from pathlib import Path
from typing import Protocol

from oddwatch.live.batching import Batcher
from oddwatch.live.clips import ClipPress
from oddwatch.live.ingest import Ingest
from oddwatch.live.messages import Outlet
from oddwatch.live.overload import Governor
from oddwatch.live.worker import CameraWorker, Orders, Workshop
from oddwatch.settings import Live

DISMISS_S = 30.0
"""A worker ends within one frame, unless it is stuck."""


class Workforce(Protocol):
    """A crew, or a cluster of them."""

    def assign(self, name: str, orders: Orders, held_view: bytes | None) -> None: ...
    def dismiss(self, name: str) -> None: ...
    def picture(self, name: str, max_width: int) -> bytes | None: ...
    def accept_view(self, name: str) -> None: ...
    def is_pressed(self) -> bool: ...
    def close(self, timeout_s: float) -> None: ...


class Crew:
    def __init__(self, limits: Live, outlet: Outlet, scratch: Path, ingest: type[Ingest] = Ingest) -> None:
        self._shop = Workshop(
            limits, outlet, Batcher(), Governor(limits.max_lag_s), ClipPress(outlet, scratch), ingest
        )
        self._workers: dict[str, CameraWorker] = {}

    def assign(self, name: str, orders: Orders, held_view: bytes | None) -> None:
        """Start a camera, or change it between two frames. Only a new URL makes it connect again."""
        worker = self._workers.get(name)
        if worker and worker.orders.camera.url == orders.camera.url:
            worker.orders = orders
        else:
            self.dismiss(name)
            self._workers[name] = CameraWorker(name, orders, held_view, self._shop)

    def dismiss(self, name: str) -> None:
        if worker := self._workers.pop(name, None):
            worker.stop()
            worker.thread.join(DISMISS_S)

    def picture(self, name: str, max_width: int) -> bytes | None:
        worker = self._workers.get(name)
        return worker.picture(max_width) if worker else None

    def accept_view(self, name: str) -> None:
        if worker := self._workers.get(name):
            worker.accept_view()

    def is_pressed(self) -> bool:
        return self._shop.governor.is_pressed()

    def close(self, timeout_s: float) -> None:
        """End every open event, and write the clips that there is time for."""
        deadline_s = time.monotonic() + timeout_s
        workers = list(self._workers.values())
        for worker in workers:
            worker.stop()
        for worker in workers:
            worker.thread.join(max(0, deadline_s - time.monotonic()))
        self._shop.press.close(max(0, deadline_s - time.monotonic()))
