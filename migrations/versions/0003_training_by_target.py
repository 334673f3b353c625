"""A training is one target's. Where a stream waited for one, each of its targets now does."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("streams", sa.Column("waiting", sa.JSON(), nullable=False, server_default="{}"))
    streams = sa.table("streams", sa.column("id"), sa.column("waiting", sa.JSON()))
    query = sa.text("SELECT id, settings, trainings_asked FROM streams WHERE trainings_asked > trainings_done")
    op.execute("UPDATE streams SET attempts = 0, retry_at = 0")
    for id, settings, asked in op.get_bind().execute(query).all():
        variables = json.loads(settings)["variables"]
        targets = [each["name"] for each in variables if each["role"] == "target" and not each["retired"]]
        waiting = {target: {"first_request": asked, "last_request": asked} for target in targets}
        op.get_bind().execute(sa.update(streams).where(streams.c.id == id).values(waiting=waiting))
    op.execute("UPDATE streams SET asked_at = NULL WHERE CAST(waiting AS text) = '{}'")
    op.drop_column("streams", "trainings_done")
    op.drop_column("streams", "failure")
