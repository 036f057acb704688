"""The short clips that each camera learns from."""

from collections.abc import Collection, Iterable
from pathlib import Path

import sqlalchemy as sa
from pydantic import BaseModel

from oddwatch.store.database import Database
from oddwatch.store.media import MediaFolder
from oddwatch.store.tables import samples


class Alert(BaseModel, frozen=True):
    """Something that alerted in a clip. Times run from the clip's start, and the box is in fractions."""

    start_s: float
    end_s: float
    reason: str
    box: tuple[float, float, float, float]
    peak_score: float


class SampleClip(BaseModel, frozen=True):
    key: str
    camera: str
    at: float
    duration_s: float
    light: str
    """Clips that are lit alike have the same text here."""
    novel: bool
    """It shows the scene as the model in use did not know it."""
    alerts: tuple[Alert, ...] = ()
    held_out: bool = False
    """No version learns from it, so that any two can be compared on it."""
    size_bytes: int = 0


class SampleStore:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._files = database, MediaFolder(folder)
        self._files.delete_all_but({row.key for row in database.rows(sa.select(samples.c.key))})

    def of(self, camera: str) -> list[SampleClip]:
        """Oldest first."""
        query = sa.select(samples).where(samples.c.camera == camera).order_by(samples.c.at)
        return [SampleClip(**row._asdict()) for row in self._database.rows(query)]

    def path(self, clip: SampleClip) -> Path:
        return self._files.path(clip.key, "clip")

    def has_room(self) -> bool:
        return self._files.room_bytes() > 0

    def add(self, clip: SampleClip, content: bytes) -> None:
        if self._files.save(clip.key, "clip", content):
            with self._database.writing() as connection:
                connection.execute(samples.insert(), clip.model_dump() | {"size_bytes": len(content)})

    def delete(self, clips: Iterable[SampleClip]) -> None:
        self._delete(samples.c.key.in_([clip.key for clip in clips]))

    def forget(self, camera: str) -> None:
        self._delete(samples.c.camera == camera)

    def forget_before(self, unix_s: float, *, but_of: Collection[str]) -> None:
        self._delete((samples.c.at < unix_s) & samples.c.camera.not_in(but_of))

    def _delete(self, which: sa.ColumnElement[bool]) -> None:
        with self._database.writing() as connection:
            keys = connection.scalars(samples.delete().where(which).returning(samples.c.key)).all()
        for key in keys:
            self._files.delete(key)
