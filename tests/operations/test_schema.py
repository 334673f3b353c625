import hashlib
import sqlite3
from contextlib import closing

import pytest
from procrastinate.schema import SchemaManager
from sqlalchemy import inspect

from app.storage.database import Database, StorageError
from app.storage.schema import MIGRATIONS, open_database
from app.storage.tables import metadata
from tests.harness import free_port
from tests.operations.watching import sql


def _plain(facts):
    return sorted(map(repr, facts)) if isinstance(facts, list) else repr(facts)


def described(database):
    """All that the database says of our tables. Alembic's own comparison would miss keys and partial indexes."""
    with database.reading() as connection:
        inspector = inspect(connection)
        names = [name for name in inspector.get_table_names() if not name.startswith(("procrastinate_", "alembic_"))]
        parts = ("columns", "pk_constraint", "foreign_keys", "unique_constraints", "check_constraints", "table_options")
        found = {(name, part): _plain(getattr(inspector, f"get_{part}")(name)) for name in names for part in parts}
        if database.is_postgres:
            rest = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' AND tablename !~ '^(procras|alembic)'"
        else:
            rest = (
                "SELECT sql FROM sqlite_master WHERE type != 'table' AND sql NOT NULL "
                "UNION SELECT name FROM sqlite_master WHERE sql LIKE '%WITHOUT ROWID%'"
            )
        return found, sorted(connection.exec_driver_sql(rest).scalars())


def test_the_migrations_give_exactly_the_schema_of_the_tables(site):
    with closing(open_database(site.url)) as database:
        migrated = described(database)
        with database.writing() as connection:
            metadata.drop_all(connection)
            metadata.create_all(connection)
        assert migrated == described(database)
    assert {name for name, _ in migrated[0]} == set(metadata.tables)


def test_the_first_migration_gives_the_same_schema_in_every_release():
    """Databases in use have run it, so a change needs a new migration.

    It applies Procrastinate's schema as installed. Before pyproject.toml admits a release with another, copy the
    present one into the first migration, and apply Procrastinate's own migrations from a new one.
    """
    ours = (MIGRATIONS / "versions" / "0001_first_format.py").read_text()
    digests = [hashlib.sha256(text.encode()).hexdigest()[:16] for text in (ours, SchemaManager.get_schema())]
    assert digests == ["3b23e8f62a9b0af2", "c70ec4b400a60ad9"]


def test_a_database_from_a_newer_release_is_refused_and_left_untouched(site):
    open_database(site.url).close()
    sql(site, "UPDATE alembic_version SET version_num = '9999'")

    def state():
        if site.url.startswith("sqlite"):
            return {file.name: file.read_bytes() for file in site.folder.iterdir()}
        with closing(Database(site.url)) as database:
            schema = described(database)
        tables = [name for (name,) in sql(site, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
        return schema, {name: sql(site, f"SELECT xmin::text, * FROM {name}") for name in tables}

    before = state()
    for command in (["serve", "--port", free_port()], ["worker"], ["keys", "create"]):
        done = site.run(*command, check=False, ASSAYCAST_ADMIN_KEY="")
        assert done.returncode == 1
        assert done.stderr.startswith("Error: The database is from a newer release (format 9999).")
    assert state() == before


def test_the_database_of_another_program_is_refused(site):
    sql(site, "CREATE TABLE models (name text)")
    with pytest.raises(StorageError, match="Another program has a table “models”"):
        open_database(site.url)


@pytest.mark.parametrize("version", ["ae1027a6acf9", "0001", None])
def test_the_alembic_version_of_another_program_is_refused(site, version):
    sql(site, "CREATE TABLE alembic_version (version_num varchar(32))")
    if version:
        sql(site, f"INSERT INTO alembic_version VALUES ('{version}')")
    with pytest.raises(StorageError, match="Another program has a table “alembic_version”"):
        open_database(site.url)


def test_a_database_that_cannot_hold_every_name_is_refused(postgres):
    with pytest.raises(StorageError, match="encoding is WIN1252, and assaycast needs UTF8"):
        open_database(postgres.new_database("ENCODING 'WIN1252' TEMPLATE template0"))


def test_an_old_sqlite_is_refused_before_a_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StorageError, match=r"3\.35 or later is needed"):
        open_database(f"sqlite:///{tmp_path}/assaycast.db")
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_no_database_is_refused_and_left_untouched(tmp_path):
    file = tmp_path / "assays.csv"
    file.write_text("time,CaO\n" * 100)
    with pytest.raises(StorageError, match="cannot be read"):
        open_database(f"sqlite:///{file}")
    assert file.read_text() == "time,CaO\n" * 100
