"""What an actor takes of its node: a GPU, and a private folder that is cleared once it is gone."""

import os
import shutil
import tempfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import filelock

from oddwatch.errors import SettingsError
from oddwatch.live.cluster.seats import Seat

RELEASE = version("oddwatch")
PREFIX = "oddwatch-node-"
HELD = "held"


class Premises:
    def __init__(self, seat: Seat, release: str) -> None:
        if release != RELEASE:
            raise SettingsError(
                f"it has oddwatch {RELEASE}, and the service {release}; install the same on both"
            )
        self.device = "cpu" if seat.gpu is None else "auto"
        if seat.gpu is not None:
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[seat.gpu] if visible else str(seat.gpu)
        clear_abandoned()
        self.folder = Path(tempfile.mkdtemp(prefix=PREFIX))
        self._lock = filelock.FileLock(self.folder / "lock", thread_local=False)
        self._lock.acquire()
        (self.folder / HELD).touch()

    def vacate(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def clear_abandoned() -> None:
    """They may hold footage of people. The system frees the lock of a process that is killed."""
    for mark in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/{HELD}"):
        with suppress(OSError), filelock.FileLock(mark.with_name("lock"), blocking=False):
            shutil.rmtree(mark.parent)
