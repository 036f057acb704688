"""How far each receiver of alerts has got, and each camera's past sensitivities."""

from alembic import op
from sqlalchemy import Column, Double, Integer, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "outbox",
        Column("receiver", Text, primary_key=True),
        Column("seq", Integer, nullable=False),
        Column("sent_at", Double),
    )
    op.create_table(
        "sensitivities",
        Column("camera", Text, primary_key=True),
        Column("since", Double, primary_key=True),
        Column("sensitivity", Double, nullable=False),
    )
