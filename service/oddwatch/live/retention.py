"""Keeps what is stored within the age and the space that the settings allow."""

from dataclasses import replace

from oddwatch.settings import Retention
from oddwatch.store.events import EventReport, EventStore
from oddwatch.store.history import ScoreHistory
from oddwatch.store.media import MediaFolder

DAY_S = 86_400
SNAPSHOT_SHARE = 0.01
"""Of the limit. New events may use this much for snapshots even when confirmed ones fill the rest."""
CLIP_ROOM_BYTES = 100_000_000
"""On a disk that is nearly full, old media make this much way for new."""


class Sweeper:
    def __init__(
        self, limits: Retention, events: EventStore, history: ScoreHistory, media: MediaFolder
    ) -> None:
        self._age_s = limits.days * DAY_S
        self._limit_bytes = round(limits.gigabytes * 1e9)
        self._events = events
        self._history = history
        self._media = media
        self._notice: EventReport | None = None

    @property
    def has_room_for_clips(self) -> bool:
        return self._notice is None

    def sweep(self, now: float) -> None:
        confirmed, others = (self._events.media_bytes(confirmed=which) for which in (True, False))
        allowed = self._limit_bytes - confirmed
        on_disk = others + self._media.room_bytes() - CLIP_ROOM_BYTES
        budget = max(min(allowed, on_disk), round(SNAPSHOT_SHARE * self._limit_bytes))
        if others > budget:
            self._events.trim_media(budget)
        self._events.forget_before(now - self._age_s)
        self._history.forget_before(now - self._age_s)

        if allowed <= SNAPSHOT_SHARE * self._limit_bytes:
            advice = "delete some, or raise retention.gigabytes"
            self._warn(now, "confirmed", f"confirmed events fill the space for media; {advice}")
        elif self._media.room_bytes() <= 0:
            self._warn(now, "disk", "the disk is nearly full; free some space")
        elif self._notice:
            self._events.record(replace(self._notice, state="ended", seen_at=now))
            self._notice = None

    def _warn(self, now: float, reason: str, cause: str) -> None:
        if self._notice is None:
            detail = f"new events are stored without clips: {cause}"
            notice = EventReport(
                camera=None, kind="storage", started_at=now, seen_at=now, reason=reason, detail=detail
            )
            self._events.record(notice)
            self._notice = notice
