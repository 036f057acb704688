"""Cameras, events and the score history."""

from alembic import op
from sqlalchemy import JSON, Column, Double, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "cameras", Column("name", Text, primary_key=True), Column("settings", JSON, nullable=False)
    )
    op.create_table(
        "held_views", Column("camera", Text, primary_key=True), Column("view", LargeBinary, nullable=False)
    )
    op.create_table(
        "events",
        Column("id", Integer, primary_key=True),
        Column("key", Text, nullable=False, index=True, unique=True),
        Column("seq", Integer, nullable=False),
        Column("camera", Text, index=True),
        Column("kind", Text, nullable=False, index=True),
        Column("state", Text, nullable=False, index=True),
        Column("started_at", Double, nullable=False, index=True),
        Column("seen_at", Double, nullable=False),
        Column("start_s", Double),
        Column("peak_score", Double),
        Column("box", JSON),
        Column("extent", JSON),
        Column("size", JSON),
        Column("reason", Text, nullable=False, index=True),
        Column("detail", Text, nullable=False),
        Column("model", Text),
        Column("verdict", Text, index=True),
        Column("snapshot_bytes", Integer, nullable=False, server_default="0"),
        Column("clip_bytes", Integer, nullable=False, server_default="0"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "changes",
        Column("seq", Integer, primary_key=True),
        Column("event_id", Integer, nullable=False, index=True),
        Column("at", Double, nullable=False),
        Column("message", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "score_history",
        Column("camera", Text, primary_key=True),
        Column("second", Integer, primary_key=True, index=True),
        Column("score", Double, nullable=False),
        sqlite_with_rowid=False,
    )
