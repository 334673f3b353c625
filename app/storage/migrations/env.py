"""Alembic's entry point. `app.storage.schema.migrate` hands it a connection that is locked and in a transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
