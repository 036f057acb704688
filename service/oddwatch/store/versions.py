"""The bundles that cameras have learned, kept apart from the user's own, and which of them each one uses."""

from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

from oddwatch.store.bundles import SUFFIX
from oddwatch.store.database import Database
from oddwatch.store.events import new_key
from oddwatch.store.jobs import Cause
from oddwatch.store.tables import courses, versions

KEPT = 10
"""The latest so many of each camera, and the one in use."""


class Course(BaseModel, frozen=True):
    """How far a camera has got."""

    camera: str
    view: str = ""
    """Stands for the stream and its blanked zones. Footage of another view is of no use."""
    since: float = 0.0
    in_use: int | None = None
    pinned: bool = False
    tried_at: float | None = None
    tried_s: float = 0.0
    """The footage that there was at the last try."""


class Version(BaseModel, frozen=True):
    camera: str
    number: int
    key: str
    created_at: float
    cause: Cause
    detail: str
    summary: dict[str, Any]


class VersionStore:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._folder = database, folder
        self._delete_strays()

    def course(self, camera: str) -> Course:
        rows = self._database.rows(sa.select(courses).where(courses.c.camera == camera))
        return Course(**rows[0]._asdict()) if rows else Course(camera=camera)

    def change_course(self, camera: str, **changes: object) -> None:
        with self._database.writing() as connection:
            row = self.course(camera).model_dump() | changes
            connection.execute(courses.insert().prefix_with("OR REPLACE"), row)

    def of(self, camera: str) -> list[Version]:
        """Newest first."""
        query = sa.select(versions).where(versions.c.camera == camera).order_by(versions.c.number.desc())
        return [Version(**row._asdict()) for row in self._database.rows(query)]

    def in_use(self, camera: str) -> Version | None:
        number = self.course(camera).in_use
        return next((version for version in self.of(camera) if version.number == number), None)

    def path(self, version: Version) -> Path:
        return self._folder / f"{version.key}{SUFFIX}"

    def add(
        self, camera: str, bundle: Path, *, at: float, cause: Cause, detail: str, summary: dict[str, Any]
    ) -> int:
        """Takes the file over, and returns the version's number."""
        number = max((version.number for version in self.of(camera)), default=0) + 1
        version = Version(
            camera=camera,
            number=number,
            key=new_key(),
            created_at=at,
            cause=cause,
            detail=detail,
            summary=summary,
        )
        bundle.replace(self.path(version))
        old = versions.c.number <= number - KEPT
        unused = versions.c.number.is_distinct_from(self.course(camera).in_use)
        with self._database.writing() as connection:
            connection.execute(versions.insert(), version.model_dump())
            connection.execute(versions.delete().where(versions.c.camera == camera, old, unused))
        self._delete_strays()
        return number

    def forget(self, camera: str) -> None:
        with self._database.writing() as connection:
            for table in versions, courses:
                connection.execute(table.delete().where(table.c.camera == camera))
        self._delete_strays()

    def _delete_strays(self) -> None:
        keys = {row.key for row in self._database.rows(sa.select(versions.c.key))}
        for path in self._folder.glob("[0-9a-f]" * 32 + SUFFIX):
            if path.stem not in keys:
                path.unlink()
