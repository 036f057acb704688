"""The sensitivity that each camera had when, without which its past scores can't be compared."""

import sqlalchemy as sa

from oddwatch.store.database import Database
from oddwatch.store.tables import sensitivities


class SensitivityLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._latest: dict[str, float] = {}

    def note(self, camera: str, sensitivity: float, at: float) -> None:
        """Cheap to call again and again: only a change is written."""
        if camera not in self._latest:
            self._latest[camera] = self.changes(camera)[-1][1]
        if sensitivity != self._latest[camera]:
            with self._database.writing() as connection:
                connection.execute(sensitivities.insert().values((camera, at, sensitivity)))
            self._latest[camera] = sensitivity

    def changes(self, camera: str) -> list[tuple[float, float]]:
        """Each as its time and the new value, oldest first. The first is the default, from the beginning."""
        query = sa.select(sensitivities).where(sensitivities.c.camera == camera).order_by("since")
        return [(0.0, 0.0), *((row.since, row.sensitivity) for row in self._database.rows(query))]
