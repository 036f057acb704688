"""Every camera's usual view, and where its verdicts lapsed."""

from alembic import op
from sqlalchemy import Boolean, Column, Integer, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("held_views", Column("stream", Text, nullable=False, server_default=""))
    # Only tampered cameras had a row.
    op.add_column("held_views", Column("tampered", Boolean, nullable=False, server_default="1"))
    op.create_table(
        "view_changes",
        Column("camera", Text, primary_key=True),
        Column("last_event_id", Integer, nullable=False),
    )
