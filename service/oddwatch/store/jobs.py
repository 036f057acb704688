"""Training jobs. One that has not ended has a folder of its own."""

import shutil
from pathlib import Path
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel

from oddwatch.store.database import Database
from oddwatch.store.events import new_key
from oddwatch.store.tables import jobs

Cause = Literal["first", "scene", "routine", "asked", "upload"]
JobState = Literal["queued", "running", "done", "rejected", "failed", "cancelled"]
KEPT = 500


class UploadOrder(BaseModel, frozen=True):
    """What to make of uploaded footage."""

    name: str
    model: str
    preset: str | None = None
    fps: float | None = None
    replace: bool = False


class Job(BaseModel, frozen=True):
    id: int
    key: str
    cause: Cause
    camera: str | None
    upload: UploadOrder | None
    state: JobState
    attempts: int
    """How often it has crashed."""
    created_at: float
    ended_at: float | None
    detail: str | None
    notes: list[str]


class JobStore:
    def __init__(self, database: Database, folder: Path) -> None:
        """Jobs that a stopped service was running are queued again."""
        self._database, self._folder = database, folder
        with database.writing() as connection:
            connection.execute(jobs.update().where(jobs.c.state == "running").values(state="queued"))
        wanted = {job.key for job in self.unended()}
        for path in folder.glob("[0-9a-f]" * 32):
            if path.name not in wanted:
                shutil.rmtree(path)

    def folder(self, job: Job) -> Path:
        return self._folder / job.key

    def footage(self, job: Job) -> Path:
        return self.folder(job) / "footage"

    def add_for_camera(self, camera: str, cause: Cause, at: float) -> Job:
        return self._add(self._new_folder(), at, cause=cause, camera=camera)

    def add_upload(self, order: UploadOrder, footage: Path, at: float) -> Job:
        """Takes the file over."""
        folder = self._new_folder()
        shutil.move(footage, folder / "footage")
        return self._add(folder, at, cause="upload", upload=order.model_dump())

    def get(self, job_id: int) -> Job | None:
        return next(iter(self._where(jobs.c.id == job_id)), None)

    def latest(self, camera: str | None = None, limit: int = KEPT) -> list[Job]:
        """Newest first."""
        return self._where(sa.true() if camera is None else jobs.c.camera == camera, limit)

    def unended(self) -> list[Job]:
        """Oldest first."""
        return self._where(jobs.c.ended_at.is_(None), None)[::-1]

    def change(self, job: Job, **changes: object) -> None:
        with self._database.writing() as connection:
            connection.execute(jobs.update().where(jobs.c.id == job.id).values(changes))

    def end(self, job: Job, state: JobState, detail: str | None, at: float) -> None:
        self.change(job, state=state, detail=detail, ended_at=at)
        shutil.rmtree(self.folder(job), ignore_errors=True)

    def _new_folder(self) -> Path:
        folder = self._folder / new_key()
        folder.mkdir(mode=0o700)
        return folder

    def _add(self, folder: Path, at: float, **values: object) -> Job:
        row = {"key": folder.name, "state": "queued", "attempts": 0, "created_at": at, "notes": []} | values
        try:
            with self._database.writing() as connection:
                job = Job(**connection.execute(jobs.insert().values(row).returning(jobs)).one()._asdict())
                old = jobs.c.id <= job.id - KEPT
                connection.execute(jobs.delete().where(old, jobs.c.ended_at.is_not(None)))
        except Exception:
            shutil.rmtree(folder)
            raise
        return job

    def _where(self, which: sa.ColumnElement[bool], limit: int | None = 1) -> list[Job]:
        query = sa.select(jobs).where(which).order_by(jobs.c.id.desc()).limit(limit)
        return [Job(**row._asdict()) for row in self._database.rows(query)]
