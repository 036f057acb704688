"""The bundles in the store, as they appear, change and go.

The folder is polled, since file notifications don't cross network shares or some container mounts.
"""

import hashlib
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from oddwatch.errors import ModelError, SettingsError
from oddwatch.jobs.model import Model
from oddwatch.store import bundles
from oddwatch.store.bundles import SUFFIX

log = logging.getLogger(__name__)

MISSING_S = 10.0
"""A bundle that is deleted stays in use for this long, since some tools replace a file that way."""


class UnknownModelError(ModelError):
    """The store has no bundle of that name."""


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    stamp: tuple[int, ...] = ()
    version: str | None = None
    summary: dict[str, Any] | None = None
    model: Model | None = None
    """Compiled once it is asked for, and then kept until a good file replaces it."""
    refused: str | None = None


class ModelShelf:
    """Thread-safe. A name is only ever looked up among the folder's files, so it can't lead out of it."""

    def __init__(
        self, folder: Path, load: Callable[[Path], Model], clock: Callable[[], float] = time.monotonic
    ) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SettingsError(f"the model store {folder} can't be made: {error.strerror}") from None
        self.generation = 0
        """Grows with every change."""
        self.load = load
        self._folder, self._clock = folder, clock
        self._entries: dict[str, Entry] = {}
        self._seen_s: dict[str, float] = {}
        self._loading = threading.RLock()

    def entries(self) -> list[Entry]:
        return [entry for _, entry in sorted(self._entries.copy().items())]

    def has(self, name: str) -> bool:
        return name in self._entries

    def entry(self, name: str) -> Entry:
        try:
            return self._entries[name.removesuffix(SUFFIX)]
        except KeyError:
            raise UnknownModelError(
                f"there is no model named {name!r}; put its {SUFFIX} file in the model store"
            ) from None

    def loaded(self, name: str) -> tuple[Model, Entry]:
        with self._loading:
            self.scan()
            entry = self.entry(name)
            if entry.model is None and entry.refused is None:
                entry = self._entries[entry.name] = self._read(entry, to_run=True)
        if entry.model is None:
            raise ModelError(entry.refused)
        return entry.model, entry

    def scan(self) -> None:
        with self._loading:
            for name, stamp in self._stamps().items():
                self._seen_s[name] = self._clock()
                entry = self._entries.get(name, Entry(name))
                if stamp != entry.stamp:
                    self._entries[name] = self._read(
                        replace(entry, stamp=stamp), to_run=entry.model is not None
                    )
                    self.generation += 1
            for name in [name for name, seen_s in self._seen_s.items() if self._clock() - seen_s > MISSING_S]:
                if not self._path(name).exists():  # Loading others may have taken that long.
                    log.warning('model "%s" has left the store', name, extra={"model": name})
                    del self._entries[name], self._seen_s[name]
                    self.generation += 1

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}{SUFFIX}"

    def _stamps(self) -> dict[str, tuple[int, ...]]:
        stamps: dict[str, tuple[int, ...]] = {}
        for path in self._folder.glob(f"[!.]*{SUFFIX}"):
            try:
                stat = path.stat()
            except OSError:  # Gone since it was listed.
                continue
            if path.stem.isprintable():
                stamps[path.stem] = stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        return stamps

    def _read(self, entry: Entry, *, to_run: bool) -> Entry:
        path = self._path(entry.name)
        try:
            with path.open("rb") as file:
                version = hashlib.file_digest(file, "sha256").hexdigest()[:12]
            if version == entry.version and entry.model:
                return replace(entry, refused=None)
            model = self.load(path) if to_run else None
            summary = (model.bundle if model else bundles.read(path)).summary()
        except Exception as error:  # Whatever a file does to its reader, the others go on being served.
            reason = f"{path}: {error.strerror}" if isinstance(error, OSError) else str(error)
            log.warning('model "%s" is refused: %s', entry.name, reason, extra={"model": entry.name})
            return (
                replace(entry, refused=reason)
                if entry.model
                else Entry(entry.name, entry.stamp, refused=reason)
            )
        if model:
            log.info('model "%s" is loaded, version %s', entry.name, version, extra={"model": entry.name})
        return Entry(entry.name, entry.stamp, version, summary, model)
