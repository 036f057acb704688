"""Stored events, their media, and the numbered log of their changes."""

import json
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import AfterValidator, BaseModel
from sqlalchemy.dialects.sqlite import insert

from oddwatch.scoring.rules import Verdict
from oddwatch.store.database import Database
from oddwatch.store.media import MediaFolder, Medium
from oddwatch.store.tables import changes, events, held_views, view_changes
from oddwatch.types import Box, EventState, Size

Kind = Literal["anomaly", "offline", "failed", "tamper", "scene", "storage", "training"]
Judgement = Literal["normal", "real"]
MAX_VERDICTS = 500
"""A camera's scorer weighs each verdict on every frame, so only the latest are handed to it."""
MAX_ANOMALIES = 1000
"""How far back learning looks for an event's like, beside the events with a verdict."""
Fractions = tuple[float, float, float, float]


def utc_text(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def new_key() -> str:
    return uuid.uuid4().hex


def in_fractions(box: Box, size: Size) -> Fractions:
    (left, top, right, bottom), (width, height) = box, size
    return left / width, top / height, right / width, bottom / height


@dataclass(frozen=True, slots=True)
class Anomaly:
    """An event, as learning sees it."""

    id: int
    started_at: float
    seen_at: float
    reason: str
    box: Fractions
    peak_score: float
    verdict: Judgement | None
    clip: Path | None


@dataclass(frozen=True, slots=True, kw_only=True)
class EventReport:
    """An event as its source last saw it. Reports that share a key are of one event."""

    key: str = field(default_factory=new_key)
    camera: str | None
    kind: Kind
    state: EventState = "started"
    started_at: float
    seen_at: float
    """When it was last known to go on: its end, once it has ended."""
    reason: str
    detail: str
    start_s: float | None = None
    peak_score: float | None = None
    box: Box | None = None
    extent: Box | None = None
    size: Size | None = None
    model: str | None = None


class StoredEvent(BaseModel):
    id: int
    seq: int
    kind: Kind
    state: EventState
    camera: str | None
    started_at: str
    ended_at: str | None
    start_s: float | None
    end_s: float | None
    peak_score: float | None
    box: Box | None
    size: tuple[int, int] | None
    reason: str
    detail: str
    model: str | None
    verdict: Judgement | None
    snapshot_url: str | None
    clip_url: str | None


Moment = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]
"""A time from a user, which is in UTC unless it says otherwise."""


class EventFilter(BaseModel):
    camera: str | None = None
    kind: Kind | None = None
    state: EventState | None = None
    reason: str | None = None
    verdict: Literal["normal", "real", "none"] | None = None
    min_score: float | None = None
    since: Moment | None = None
    until: Moment | None = None

    def conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        for name in "camera", "kind", "state", "reason":
            if (wanted := getattr(self, name)) is not None:
                yield events.c[name] == wanted
        if self.verdict is not None:
            yield events.c.verdict == (None if self.verdict == "none" else self.verdict)
        if self.min_score is not None:
            yield events.c.peak_score >= self.min_score
        if self.since is not None:
            yield events.c.started_at >= self.since.timestamp()
        if self.until is not None:
            yield events.c.started_at < self.until.timestamp()


def _public(row: sa.Row[Any]) -> StoredEvent:
    ended = row.state == "ended"
    timed = row.start_s is not None
    return StoredEvent.model_validate(
        row._asdict()
        | {
            "started_at": utc_text(row.started_at),
            "ended_at": utc_text(row.seen_at) if ended else None,
            "start_s": round(row.start_s, 3) if timed else None,
            "end_s": round(row.start_s + row.seen_at - row.started_at, 3) if timed and ended else None,
            "snapshot_url": f"/events/{row.id}/snapshot.jpg" if row.snapshot_bytes else None,
            "clip_url": f"/events/{row.id}/clip.mp4" if row.clip_bytes else None,
        }
    )


def _in_present_view(camera: str) -> sa.ColumnElement[bool]:
    last_id = sa.select(view_changes.c.last_event_id).where(view_changes.c.camera == camera)
    return (events.c.camera == camera) & (events.c.id > sa.func.coalesce(last_id.scalar_subquery(), 0))


class EventStore:
    """Each change is committed together with its message, and only then are the listeners called."""

    def __init__(
        self, database: Database, media: MediaFolder, clock: Callable[[], float] = time.time
    ) -> None:
        self._database = database
        self._media = media
        self._clock = clock
        self._listeners: set[Callable[[], object]] = set()

    @contextmanager
    def listening(self, listener: Callable[[], object]) -> Iterator[None]:
        """Have it called after each change, on the writer's thread. `changes_after` says what changed."""
        self._listeners.add(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def recover(self) -> None:
        """End what a killed service left open, at the time when it was last seen."""
        with self._changing() as connection:
            unended = events.update().where(events.c.state.in_(["started", "updated"])).values(state="ended")
            self._apply(connection, unended, "ended")
        self._media.delete_all_but({row.key for row in self._database.rows(sa.select(events.c.key))})

    def record(self, report: EventReport, snapshot: bytes | None = None) -> StoredEvent | None:
        """Store a report. One that repeats a start, or is of an ended or deleted event, changes nothing."""
        values = asdict(report)
        if snapshot and self._media.save(report.key, "snapshot", snapshot):
            values["snapshot_bytes"] = len(snapshot)
        statement: sa.Insert | sa.Update
        if report.state == "started":
            statement = insert(events).values(seq=0, **values).on_conflict_do_nothing()
        else:
            statement = events.update().where(events.c.key == report.key, events.c.state != "ended")
            statement = statement.values(values)
        return self._change_one(report.key, statement, report.state)

    def attach_clip(self, key: str, clip: bytes) -> None:
        if self._media.save(key, "clip", clip):
            with_clip = events.update().where(events.c.key == key).values(clip_bytes=len(clip))
            self._change_one(key, with_clip, "clip")

    def judge(self, event_id: int, verdict: Judgement | None) -> StoredEvent | None:
        with self._changing() as connection:
            judged = events.update().where(events.c.id == event_id).values(verdict=verdict)
            return next(iter(self._apply(connection, judged, "verdict")), None)

    def delete(self, event_id: int) -> None:
        """Remove an event and its media. Its past messages give way to one that says so."""
        with self._changing() as connection:
            for key in self._erase(connection, events.c.id == event_id):
                seq = self._next_seq(connection, event_id)
                self._set_message(connection, seq, {"id": event_id, "seq": seq, "change": "deleted"})
                self._media.delete(key)

    def forget_before(self, unix_s: float) -> None:
        """Remove old events. One with a verdict stays, as that still applies; a real one keeps its media."""
        old = (events.c.started_at < unix_s) & (events.c.seen_at < unix_s) & (events.c.state == "ended")
        with self._database.writing() as connection:
            keys = self._erase(connection, old & events.c.verdict.is_(None))
            stale = (changes.c.at < unix_s) & changes.c.event_id.not_in(sa.select(events.c.id))
            connection.execute(changes.delete().where(stale))
            # A released view, such as a removed camera's, is kept only to tell whether its verdicts still hold.
            unused = ~sa.exists().where(events.c.camera == held_views.c.camera)
            connection.execute(
                held_views.delete().where(held_views.c.stream == "", ~held_views.c.tampered, unused)
            )
        for key in keys:
            self._media.delete(key)
        judged_normal = sa.select(events.c.key).where(old, events.c.verdict == "normal", _MEDIA_BYTES > 0)
        self._drop_media([row.key for row in self._database.rows(judged_normal)])

    def media_bytes(self, *, confirmed: bool) -> int:
        total = sa.select(sa.func.total(_MEDIA_BYTES)).where(_CONFIRMED if confirmed else ~_CONFIRMED)
        return int(self._database.rows(total)[0][0])

    def trim_media(self, budget_bytes: int) -> None:
        """Drop the oldest media of unconfirmed events, until the rest fits the budget."""
        with_newer = sa.func.sum(_MEDIA_BYTES).over(order_by=events.c.id.desc()).label("bytes")
        sizes = sa.select(events.c.key, with_newer).where(~_CONFIRMED, _MEDIA_BYTES > 0).subquery()
        too_old = sa.select(sizes.c.key).where(sizes.c.bytes > budget_bytes)
        self._drop_media([row.key for row in self._database.rows(too_old)])

    def get(self, event_id: int) -> StoredEvent | None:
        rows = self._database.rows(sa.select(events).where(events.c.id == event_id))
        return _public(rows[0]) if rows else None

    def page(self, wanted: EventFilter, *, before: int | None = None, limit: int) -> list[StoredEvent]:
        """Newest first. `before` is the last id of the page before."""
        query = sa.select(events).where(*wanted.conditions()).order_by(events.c.id.desc()).limit(limit)
        if before is not None:
            query = query.where(events.c.id < before)
        return [_public(row) for row in self._database.rows(query)]

    def media_path(self, event_id: int, medium: Medium) -> Path | None:
        rows = self._database.rows(sa.select(events.c.key).where(events.c.id == event_id))
        return path if rows and (path := self._media.path(rows[0].key, medium)).exists() else None

    def verdicts(self, camera: str) -> tuple[Verdict, ...]:
        """Oldest event first, since the later of two that disagree holds."""
        judged = sa.select(events).where(_in_present_view(camera), events.c.verdict.in_(["normal", "real"]))
        verdicts = []
        for row in reversed(self._database.rows(judged.order_by(events.c.id.desc()).limit(MAX_VERDICTS))):
            box = in_fractions(row.extent, row.size)
            verdicts.append(Verdict(row.reason, box, row.peak_score, real=row.verdict == "real"))
        return tuple(verdicts)

    def note_new_view(self, camera: str) -> None:
        """The camera's events so far keep their verdicts, which no longer bear on what alerts or is learned."""
        last_id = sa.select(sa.func.coalesce(sa.func.max(events.c.id), 0)).scalar_subquery()
        change = view_changes.insert().prefix_with("OR REPLACE").values(camera=camera, last_event_id=last_id)
        with self._database.writing() as connection:
            connection.execute(change)

    def anomalies(self, camera: str, since: float) -> list[Anomaly]:
        """Those with a verdict, and then the rest, each newest first."""
        query = sa.select(events).where(
            _in_present_view(camera), events.c.kind == "anomaly", events.c.started_at >= since
        )
        query = query.order_by(events.c.verdict.is_(None), events.c.id.desc())
        return [
            Anomaly(
                row.id,
                row.started_at,
                row.seen_at,
                row.reason,
                in_fractions(row.extent, row.size),
                row.peak_score,
                row.verdict,
                self._media.path(row.key, "clip") if row.clip_bytes else None,
            )
            for row in self._database.rows(query.limit(MAX_VERDICTS + MAX_ANOMALIES))
        ]

    def last_seq(self) -> int:
        """The highest seq ever given, even if its event is gone."""
        counter = sa.text("SELECT total(seq) FROM sqlite_sequence WHERE name = 'changes'")
        return int(self._database.rows(counter)[0][0])

    def changes_after(self, seq: int, limit: int = 200) -> list[tuple[int, str]]:
        """The next changes in order, each as its seq and its JSON message."""
        query = sa.select(changes.c.seq, changes.c.message).where(changes.c.seq > seq)
        return [(row.seq, row.message) for row in self._database.rows(query.order_by("seq").limit(limit))]

    @contextmanager
    def _changing(self) -> Iterator[sa.Connection]:
        with self._database.writing() as connection:
            yield connection
        for listener in self._listeners.copy():
            listener()

    def _change_one(self, key: str, statement: sa.Insert | sa.Update, change: str) -> StoredEvent | None:
        with self._changing() as connection:
            changed = self._apply(connection, statement, change)
            if not changed and not connection.scalar(sa.select(events.c.id).where(events.c.key == key)):
                self._media.delete(key)  # The user deleted the event while it went on.
        return next(iter(changed), None)

    def _apply(
        self, connection: sa.Connection, statement: sa.Insert | sa.Update, change: str
    ) -> list[StoredEvent]:
        changed = []
        for event_id in connection.scalars(statement.returning(events.c.id)).all():
            seq = self._next_seq(connection, event_id)
            numbered = events.update().where(events.c.id == event_id).values(seq=seq).returning(events)
            changed.append(_public(connection.execute(numbered).one()))
            self._set_message(connection, seq, changed[-1].model_dump() | {"change": change})
        return changed

    def _next_seq(self, connection: sa.Connection, event_id: int) -> int:
        blank = changes.insert().values(event_id=event_id, at=self._clock(), message="")
        return connection.execute(blank.returning(changes.c.seq)).scalar_one()

    def _set_message(self, connection: sa.Connection, seq: int, message: dict[str, Any]) -> None:
        connection.execute(changes.update().where(changes.c.seq == seq).values(message=json.dumps(message)))

    def _erase(self, connection: sa.Connection, which: sa.ColumnElement[bool]) -> Sequence[str]:
        connection.execute(
            changes.delete().where(changes.c.event_id.in_(sa.select(events.c.id).where(which)))
        )
        return connection.scalars(events.delete().where(which).returning(events.c.key)).all()

    def _drop_media(self, keys: Sequence[str]) -> None:
        if not keys:
            return
        # The files go first: on a full disk, that is what makes room to record it.
        for key in keys:
            self._media.delete(key)
        bare = (
            events.update().where(events.c.key == sa.bindparam("gone")).values(snapshot_bytes=0, clip_bytes=0)
        )
        with self._database.writing() as connection:
            connection.execute(bare, [{"gone": key} for key in keys])


_MEDIA_BYTES = events.c.snapshot_bytes + events.c.clip_bytes
_CONFIRMED = events.c.verdict.is_not_distinct_from("real")
