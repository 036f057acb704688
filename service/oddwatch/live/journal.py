"""Writes what the cameras report to the store, on a thread of its own so that a slow disk slows no camera."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace

from oddwatch.live.memory import give_back_memory
from oddwatch.live.messages import ClipMade, EventChanged, Scored, ViewHeld
from oddwatch.live.retention import Sweeper
from oddwatch.scoring.tamper import is_same_view
from oddwatch.store.cameras import CameraStore
from oddwatch.store.database import StorageError
from oddwatch.store.events import EventStore
from oddwatch.store.history import ScoreHistory

log = logging.getLogger(__name__)

MAX_WAITING = 10_000
MAX_WAITING_WITH_MEDIA = 64
"""Past this, as on a full disk, reports wait without their pictures, which keeps the queue small."""
RETRY_S = 1.0
HISTORY_EVERY_S = 5.0
SWEEP_EVERY_S = 60.0


class Journal:
    """What can't be stored waits in order and is tried again. Nobody hears of an event until then."""

    def __init__(
        self,
        events: EventStore,
        history: ScoreHistory,
        cameras: CameraStore,
        sweeper: Sweeper,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.fault: str | None = None
        self.lost = 0
        self.started: Counter[tuple[str, str]] = Counter()
        """Events by camera and kind."""
        self.rejudged: set[str] = set()
        """Cameras whose verdicts have lapsed, or whose judged event has spread. The reader empties it."""
        self._events, self._history, self._cameras, self._sweeper = events, history, cameras, sweeper
        self._clock = clock
        self._waiting: deque[EventChanged | ClipMade | ViewHeld] = deque()
        self._peaks: dict[tuple[str, int], float] = {}
        self._peaks_lock = threading.Lock()
        self._history_due_s = self._sweep_due_s = 0.0
        self._wake = threading.Event()
        self._closing = False
        self.thread = threading.Thread(target=self._run, name="journal", daemon=True)
        self.thread.start()

    def note_score(self, scored: Scored) -> None:
        second = scored.camera, int(scored.at)
        with self._peaks_lock:
            self._peaks[second] = max(scored.score, self._peaks.get(second, 0))

    def write(self, message: EventChanged | ClipMade | ViewHeld) -> None:
        if len(self._waiting) >= MAX_WAITING:
            self.lost += 1
            return
        if len(self._waiting) >= MAX_WAITING_WITH_MEDIA and isinstance(message, EventChanged):
            message = replace(message, snapshot=None)
        elif isinstance(message, ClipMade) and (self.fault or len(self._waiting) >= MAX_WAITING_WITH_MEDIA):
            return
        elif isinstance(message, ViewHeld) and self.fault:
            return  # Every camera keeps sending these, and they would take the events' places.
        self._waiting.append(message)
        self._wake.set()

    def close(self, timeout_s: float) -> None:
        self._closing = True
        self._wake.set()
        self.thread.join(timeout_s)

    def _run(self) -> None:
        closing = False
        while not closing:
            self._wake.wait(RETRY_S)
            self._wake.clear()
            closing = self._closing
            try:
                self._catch_up(closing)
            except (StorageError, OSError) as error:
                if self.fault is None:
                    log.error("events wait in memory, untold: %s", error)
                    self._sweep_due_s = 0
                self.fault = str(error)
            except Exception:
                log.exception("retention or the score history failed")

    def _catch_up(self, closing: bool) -> None:
        now_s = time.monotonic()
        if now_s >= self._sweep_due_s and not closing:  # First, since it may make the room that is lacking.
            self._sweep_due_s = now_s + SWEEP_EVERY_S
            self._sweeper.sweep(self._clock())
        peaks: dict[tuple[str, int], float] = {}
        if now_s >= self._history_due_s or closing:  # Before what may fail, so that they never pile up.
            self._history_due_s = now_s + HISTORY_EVERY_S
            give_back_memory()
            with self._peaks_lock:
                peaks, self._peaks = self._peaks, {}
        while self._waiting:
            try:
                self._store(self._waiting[0])
            except (StorageError, OSError):
                raise
            except Exception:  # It would fail again, and hold up every report behind it.
                log.exception("a report could not be stored")
                self.lost += 1
            self._waiting.popleft()
            self._recovered()
        if peaks:
            self._history.add(peaks)
            self._recovered()

    def _recovered(self) -> None:
        if self.fault:
            log.info("events are being stored again")
            self.fault = None

    def _store(self, message: EventChanged | ClipMade | ViewHeld) -> None:
        match message:
            case EventChanged(report, snapshot):
                event = self._events.record(report, snapshot)
                if event and event.camera and event.verdict:
                    self.rejudged.add(event.camera)
                if event and event.state == "started":
                    self.started[event.camera or "", event.kind] += 1
                    context = {"camera": event.camera, "event": event.id}
                    log.info('camera "%s": event %d: %s', event.camera, event.id, event.detail, extra=context)
            case ClipMade(key, clip) if self._sweeper.has_room_for_clips:
                self._events.attach_clip(key, clip)
                self._sweep_due_s = min(self._sweep_due_s, time.monotonic() + RETRY_S)
            case ViewHeld(camera, view, stream, tampered):
                former = self._cameras.former_view(camera, stream)
                if former and not is_same_view(former, view):
                    self._events.note_new_view(camera)
                    self.rejudged.add(camera)
                self._cameras.hold_view(camera, view, stream, tampered=tampered)
