"""The database's tables. A change here needs a new file in migrations/versions. Times are Unix seconds."""

from sqlalchemy import JSON, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

metadata = MetaData()

cameras = Table(
    "cameras",
    metadata,
    Column("name", Text, primary_key=True),
    Column("settings", JSON, nullable=False),
)

# Each camera's usual view, kept so that a restart does not accept another.
held_views = Table(
    "held_views",
    metadata,
    Column("camera", Text, primary_key=True),
    Column("view", LargeBinary, nullable=False),
    Column("stream", Text, nullable=False, server_default=""),
    Column("tampered", Boolean, nullable=False, server_default="1"),
)

# The last event before each camera's view changed. Verdicts up to there are of places that are gone.
view_changes = Table(
    "view_changes",
    metadata,
    Column("camera", Text, primary_key=True),
    Column("last_event_id", Integer, nullable=False),
)

# SQLite appends the id to each index, so a filtered page is read in order with no sorting.
events = Table(
    "events",
    metadata,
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

# Every change to an event, as the message that subscribers get.
changes = Table(
    "changes",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("event_id", Integer, nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("message", Text, nullable=False),
    sqlite_autoincrement=True,
)

score_history = Table(
    "score_history",
    metadata,
    Column("camera", Text, primary_key=True),
    Column("second", Integer, primary_key=True),
    Column("score", Double, nullable=False),
    Index("ix_score_history_second", "second"),
    sqlite_with_rowid=False,
)

# Each receiver of alerts, and the last change that it was told of.
outbox = Table(
    "outbox",
    metadata,
    Column("receiver", Text, primary_key=True),
    Column("seq", Integer, nullable=False),
    Column("sent_at", Double),
)

sensitivities = Table(
    "sensitivities",
    metadata,
    Column("camera", Text, primary_key=True),
    Column("since", Double, primary_key=True),
    Column("sensitivity", Double, nullable=False),
)

samples = Table(
    "samples",
    metadata,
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

# How far each camera has got with learning.
courses = Table(
    "courses",
    metadata,
    Column("camera", Text, primary_key=True),
    Column("view", Text, nullable=False),
    Column("since", Double, nullable=False),
    Column("in_use", Integer),
    Column("pinned", Boolean, nullable=False),
    Column("tried_at", Double),
    Column("tried_s", Double, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("camera", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("key", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("cause", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("summary", JSON, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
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
