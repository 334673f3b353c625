"""Summaries of slots. The service builds those of the streams that are there, when it opens the database."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "slot_blocks",
        sa.Column("variable_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("thinned", sa.Boolean(), nullable=False),
        sa.Column("summaries", sa.LargeBinary(), nullable=False),
        sa.Column("cut", sa.LargeBinary(), nullable=False),
        sa.Column("tally", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("variable_id", "number"),
    )
    op.add_column("streams", sa.Column("summarised", sa.Boolean(), nullable=False, server_default=sa.false()))
