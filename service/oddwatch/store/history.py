"""Each camera's highest score in each second."""

import math
from collections.abc import Mapping

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from oddwatch.store.database import Database
from oddwatch.store.tables import score_history as history


class ScoreHistory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, peaks: Mapping[tuple[str, int], float]) -> None:
        """Store peak scores by camera and Unix second."""
        new = insert(history)
        keep_higher = new.on_conflict_do_update(
            index_elements=history.primary_key,
            set_={"score": sa.func.max(history.c.score, new.excluded.score)},
        )
        rows = [{"camera": camera, "second": at, "score": score} for (camera, at), score in peaks.items()]
        with self._database.writing() as connection:
            connection.execute(keep_higher, rows)

    def peaks(self, camera: str, since: float, until: float, step_s: int) -> list[tuple[int, float]]:
        """The start and highest score of each step that has any, oldest first."""
        start = (history.c.second // step_s * step_s).label("start")
        query = (
            sa.select(start, sa.func.max(history.c.score).label("score"))
            .where(history.c.camera == camera, history.c.second.between(math.floor(since), math.floor(until)))
            .group_by(start)
            .order_by(start)
        )
        return [(row.start, row.score) for row in self._database.rows(query)]

    def forget_before(self, unix_s: float) -> None:
        with self._database.writing() as connection:
            connection.execute(history.delete().where(history.c.second < math.floor(unix_s)))
