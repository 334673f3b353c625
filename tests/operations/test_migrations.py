"""The `alembic` command in a checkout, and the migrations in what is shipped."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from app.storage.schema import known_versions

ROOT = Path(__file__).parents[2]
NEWEST = known_versions()[-1]
NEXT = f"{int(NEWEST) + 1:04}"
NEW_TABLE = 'Table("shifts", metadata, Column("id", Integer, primary_key=True))\n'


def python(*arguments, folder, check=True, **environment):
    outside = {name: value for name, value in os.environ.items() if not name.startswith("ASSAYCAST_")}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=outside | environment, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


@pytest.fixture
def checkout(tmp_path):
    """A copy of the files that the Docker image is built from."""
    copy = tmp_path / "checkout"
    copy.mkdir()
    for line in (ROOT / "docker" / "Dockerfile").read_text().splitlines():
        if line.startswith("COPY") and "--from" not in line:
            for name in line.split()[1:-1]:
                assert f"!{name}" in (ROOT / ".dockerignore").read_text().split()
                (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, copy / name)
    return copy


def test_a_change_to_the_tables_becomes_the_next_migration(checkout, site):
    def alembic(*arguments, check=True):
        return python("-m", "alembic", *arguments, folder=checkout, check=check, ASSAYCAST_DATABASE_URL=site.url)

    alembic("upgrade", "head")
    with (checkout / "app" / "storage" / "tables.py").open("a") as tables:
        tables.write(NEW_TABLE)
    differing = alembic("check", check=False)
    assert (differing.returncode != 0, "shifts" in differing.stdout) == (True, True)

    alembic("revision", "--autogenerate", "-m", "Add shifts")
    written = (checkout / "migrations" / "versions" / f"{NEXT}_add_shifts.py").read_text()
    assert (written.count(" op."), "op.create_table(" in written) == (1, True)
    alembic("upgrade", "head")
    alembic("check")


def test_without_a_url_alembic_leaves_the_default_database_alone(checkout, tmp_path):
    for arguments in (["revision", "-m", "By hand"], ["check"]):
        python("-m", "alembic", *arguments, folder=checkout, XDG_DATA_HOME=str(tmp_path / "data"))
    assert f'down_revision = "{NEWEST}"' in (checkout / "migrations" / "versions" / f"{NEXT}_by_hand.py").read_text()
    assert not (tmp_path / "data").exists()


def test_a_wheel_built_from_the_sdist_migrates(checkout, tmp_path):
    python("-m", "hatchling", "build", "-t", "sdist", folder=checkout)
    with tarfile.open(next(checkout.glob("dist/*.tar.gz"))) as sdist:
        sdist.extractall(tmp_path / "sdist", filter="data")
    (source,) = (tmp_path / "sdist").iterdir()
    python("-m", "hatchling", "build", "-t", "wheel", folder=source)
    installed = tmp_path / "installed"
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(installed)
    assert not (installed / "migrations").exists()

    program = (
        "from app.storage import schema\n"
        "with schema.open_database('sqlite:///new.db').reading() as connection:\n"
        "    print(schema.MIGRATIONS, schema.stored_version(connection), sep='\\n')"
    )
    used, version = python("-c", program, folder=installed).stdout.splitlines()
    assert (Path(used).is_relative_to(installed), version) == (True, NEWEST)
