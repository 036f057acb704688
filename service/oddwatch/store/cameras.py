"""Cameras that were added through the API, and what must be remembered about any camera."""

import sqlalchemy as sa

from oddwatch.settings import CameraSettings
from oddwatch.store.database import Database
from oddwatch.store.tables import cameras, held_views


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
        self.hold_view(name, None)

    def held_view(self, camera: str) -> bytes | None:
        rows = self._database.rows(sa.select(held_views.c.view).where(held_views.c.camera == camera))
        return rows[0].view if rows else None

    def hold_view(self, camera: str, view: bytes | None) -> None:
        with self._database.writing() as connection:
            connection.execute(held_views.delete().where(held_views.c.camera == camera))
            if view is not None:
                connection.execute(held_views.insert(), {"camera": camera, "view": view})
