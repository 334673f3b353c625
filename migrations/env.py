"""Alembic's entry point, for the service as it starts and for the `alembic` command in a checkout."""

import os
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from alembic import context
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import Connection

from app.storage.database import Database, sqlite_url
from app.storage.tables import metadata


def is_ours(name: str | None, kind: str, _parents: Any) -> bool:
    """Procrastinate's tables share the database, but are not in our metadata."""
    return not (kind == "table" and str(name).startswith("procrastinate_"))


def number_next(_context: MigrationContext, _revision: Any, new_scripts: list[Any]) -> None:
    """Number a new file 0002, 0003 and so on, since `app.storage.schema` orders the versions by their file names."""
    newest = int(context.script.get_current_head() or 0)
    new_scripts[0].rev_id = f"{newest + 1:04}"


def run_command(connection: Connection) -> None:
    context.configure(
        connection=connection,
        target_metadata=metadata,
        include_name=is_ours,
        process_revision_directives=number_next,
    )
    context.run_migrations()


def apply_every_migration(connection: Connection) -> None:
    """What `alembic upgrade head` does to an empty database. One Alembic command cannot run inside another."""
    migration_context = MigrationContext.configure(connection)
    with Operations.context(migration_context):
        for script in reversed(list(context.script.walk_revisions())):
            script.module.upgrade()
    migration_context.stamp(context.script, "head")


if "connection" in context.config.attributes:  # from `app.storage.schema.migrate`, locked and in a transaction
    run_command(context.config.attributes["connection"])
elif url := os.environ.get("ASSAYCAST_DATABASE_URL"):
    with closing(Database(url)) as database, database.writing() as connection:
        run_command(connection)
else:
    # Not the service's default database: a migration that is still being written must not reach real assays.
    print("ASSAYCAST_DATABASE_URL is not set, so this runs on a scratch SQLite database.", file=sys.stderr)
    with (
        TemporaryDirectory() as folder,
        closing(Database(sqlite_url(Path(folder) / "scratch.db"))) as database,
        database.writing() as connection,
    ):
        apply_every_migration(connection)
        run_command(connection)
