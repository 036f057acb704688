"""The SQLite database, brought up to date as it is opened."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import alembic.command
import alembic.config
import alembic.util
import sqlalchemy as sa

from oddwatch.errors import OddwatchError


class StorageError(OddwatchError):
    """The database can't be read or written."""


def _configure(connection: sqlite3.Connection, _: object) -> None:
    # Left to itself, sqlite3 runs CREATE TABLE outside any transaction, and a crash leaves half a migration.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")


class Database:
    def __init__(self, path: Path) -> None:
        # Parameters stay out of error messages, since they hold camera passwords.
        self.engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), hide_parameters=True)
        sa.event.listen(self.engine, "connect", _configure)
        sa.event.listen(self.engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        self._one_writer = threading.Lock()
        try:
            with self.writing() as connection:
                config = alembic.config.Config(attributes={"connection": connection})
                config.set_main_option("script_location", "oddwatch.store:migrations")
                alembic.command.upgrade(config, "head")
        except alembic.util.CommandError:
            raise StorageError(f"{path} is from a newer oddwatch; upgrade, or restore a backup") from None
        except StorageError as error:
            raise StorageError(f"{path}: {error}") from None

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._one_writer, _explained(), self.engine.begin() as connection:
            yield connection

    def rows(self, query: sa.Executable) -> Sequence[sa.Row[Any]]:
        with _explained(), self.engine.connect() as connection:
            return connection.execute(query).all()

    def close(self) -> None:
        self.engine.dispose()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (sa.exc.IntegrityError, sa.exc.ProgrammingError):
        raise  # A fault of ours, which no retry mends.
    except sa.exc.DatabaseError as error:
        advice = "check the disk's free space" if "disk" in str(error.orig) else "restore it from a backup"
        raise StorageError(f"the database failed ({error.orig}); {advice}") from None
