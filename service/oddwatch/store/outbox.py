"""What each receiver of alerts has yet to be told.

An event and its message are committed together, in the log of changes. So the outbox is that log and each
receiver's place in it, and no crash can fall between storing an event and queueing its alert.
"""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from oddwatch.store.database import Database
from oddwatch.store.tables import changes, outbox

Change = dict[str, Any]
"""An event with its `change`, as /ws/events sends it."""


@dataclass(frozen=True, slots=True)
class Interest:
    """Which changes a receiver wants. A list left empty means all."""

    changes: Collection[str] = ()
    kinds: Collection[str] = ()
    cameras: Collection[str] = ()

    def conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        for key, wanted in ("change", self.changes), ("kind", self.kinds), ("camera", self.cameras):
            if wanted:
                yield sa.func.json_extract(changes.c.message, f"$.{key}").in_(wanted)


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def enrol(self, receivers: Collection[str], last_seq: int) -> None:
        """A new receiver starts from the present, and one that is no longer configured loses its place."""
        with self._database.writing() as connection:
            connection.execute(outbox.delete().where(outbox.c.receiver.not_in(receivers)))
            for receiver in receivers:
                connection.execute(
                    insert(outbox).values(receiver=receiver, seq=last_seq).on_conflict_do_nothing()
                )

    def place(self, receiver: str) -> tuple[int, float | None]:
        """The last seq that it was told of, and when."""
        (row,) = self._database.rows(sa.select(outbox).where(outbox.c.receiver == receiver))
        return row.seq, row.sent_at

    def waiting(self, after: int, interest: Interest, limit: int) -> list[Change]:
        query = sa.select(changes.c.message).where(changes.c.seq > after, *interest.conditions())
        return [json.loads(row.message) for row in self._database.rows(query.order_by("seq").limit(limit))]

    def count_waiting(self, after: int, interest: Interest) -> int:
        query = sa.select(sa.func.count()).where(changes.c.seq > after, *interest.conditions())
        return int(self._database.rows(query)[0][0])

    def mark_sent(self, receiver: str, seq: int, at: float) -> None:
        with self._database.writing() as connection:
            connection.execute(
                outbox.update().where(outbox.c.receiver == receiver).values(seq=seq, sent_at=at)
            )
