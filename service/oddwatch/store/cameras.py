"""Cameras that were added through the API, and what must be remembered about any camera."""

import hashlib
from collections.abc import Collection

import sqlalchemy as sa

from oddwatch.settings import CameraSettings
from oddwatch.store.database import Database
from oddwatch.store.tables import cameras, held_views
from oddwatch.video.urls import without_password


class CameraStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, CameraSettings]:
        return {row.name: CameraSettings(**row.settings) for row in self._database.rows(sa.select(cameras))}

    def save(self, name: str, settings: CameraSettings) -> None:
        row = {"name": name, "settings": settings.model_dump(mode="json")}
        with self._database.writing() as connection:
            connection.execute(cameras.insert().prefix_with("OR REPLACE"), row)

    def remove(self, name: str) -> None:
        with self._database.writing() as connection:
            connection.execute(cameras.delete().where(cameras.c.name == name))
        self.release_view(name)

    def held_view(self, camera: str, url: str) -> bytes | None:
        """The view to expect. Whoever gives a camera another URL expects another, unless it is tampered with."""
        return self._view(camera, held_views.c.tampered | (held_views.c.stream == stream_of(url)))

    def former_view(self, camera: str, stream: str) -> bytes | None:
        """The view that was released, or that another stream showed."""
        return self._view(camera, held_views.c.stream != stream)

    def hold_view(self, camera: str, view: bytes, stream: str, *, tampered: bool) -> None:
        row = {"camera": camera, "view": view, "stream": stream, "tampered": tampered}
        with self._database.writing() as connection:
            connection.execute(held_views.insert().prefix_with("OR REPLACE"), row)

    def release_view(self, camera: str) -> bool:
        """Let the camera take whatever it shows next as usual. Returns whether it was tampered with."""
        tampered = self._view(camera, held_views.c.tampered) is not None
        with self._database.writing() as connection:
            its_own = held_views.update().where(held_views.c.camera == camera)
            connection.execute(its_own.values(stream="", tampered=False))
        return tampered

    def release_views(self, *, but_of: Collection[str]) -> None:
        """For cameras that have left the config. One that was tampered with must still be so if it returns."""
        gone = held_views.update().where(held_views.c.camera.not_in(but_of), ~held_views.c.tampered)
        with self._database.writing() as connection:
            connection.execute(gone.values(stream=""))

    def _view(self, camera: str, condition: sa.ColumnElement[bool]) -> bytes | None:
        rows = self._database.rows(
            sa.select(held_views.c.view).where(held_views.c.camera == camera, condition)
        )
        return rows[0].view if rows else None


def stream_of(url: str) -> str:
    """Stands for a URL. A new password is no new stream."""
    return hashlib.sha256(ascii(without_password(url)).encode()).hexdigest()
