"""Each camera's sample, its learned versions and how far it has got, and the training jobs."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, Integer, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "samples",
        Column("key", Text, primary_key=True),
        Column("camera", Text, nullable=False, index=True),
        Column("at", Double, nullable=False),
        Column("duration_s", Double, nullable=False),
        Column("light", Text, nullable=False),
        Column("novel", Boolean, nullable=False),
        Column("alerts", JSON, nullable=False),
        Column("held_out", Boolean, nullable=False),
        Column("size_bytes", Integer, nullable=False),
    )
    op.create_table(
        "courses",
        Column("camera", Text, primary_key=True),
        Column("view", Text, nullable=False),
        Column("since", Double, nullable=False),
        Column("in_use", Integer),
        Column("pinned", Boolean, nullable=False),
        Column("tried_at", Double),
        Column("tried_s", Double, nullable=False),
    )
    op.create_table(
        "versions",
        Column("camera", Text, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("key", Text, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("cause", Text, nullable=False),
        Column("detail", Text, nullable=False),
        Column("summary", JSON, nullable=False),
    )
    op.create_table(
        "jobs",
        Column("id", Integer, primary_key=True),
        Column("key", Text, nullable=False),
        Column("cause", Text, nullable=False),
        Column("camera", Text),
        Column("upload", JSON),
        Column("state", Text, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("ended_at", Double),
        Column("detail", Text),
        Column("notes", JSON, nullable=False),
        sqlite_autoincrement=True,
    )
