"""Events' snapshots and clips, as files named by their event's key."""

import logging
import shutil
from collections.abc import Container
from pathlib import Path
from typing import Literal

from oddwatch.store.folder import write_whole

log = logging.getLogger(__name__)

Medium = Literal["snapshot", "clip"]
SUFFIXES: dict[Medium, str] = {"snapshot": ".jpg", "clip": ".mp4"}
RESERVE_BYTES = 200_000_000
"""Media leave this much of the disk free, so that events can be stored long after their pictures can't."""


class MediaFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, key: str, medium: Medium) -> Path:
        return self._folder / f"{key}{SUFFIXES[medium]}"

    def room_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free - RESERVE_BYTES

    def save(self, key: str, medium: Medium, content: bytes) -> bool:
        if len(content) > self.room_bytes():
            log.warning("a %s was not kept: the disk is nearly full", medium)
            return False
        try:
            write_whole(self.path(key, medium), content)
        except OSError as error:
            log.warning("a %s was not kept: %s", medium, error.strerror)
            return False
        return True

    def delete(self, key: str) -> None:
        for medium in SUFFIXES:
            self.path(key, medium).unlink(missing_ok=True)

    def delete_all_but(self, keys: Container[str]) -> None:
        """Clear away what a crash left. Files named otherwise than ours stay."""
        for path in self._folder.glob("[0-9a-f]" * 32 + ".*"):
            if path.stem not in keys or path.suffix not in SUFFIXES.values():
                path.unlink()
