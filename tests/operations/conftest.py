import subprocess

import pytest

from tests.harness import Site


@pytest.fixture
def sqlite_site(tmp_path):
    with Site(f"sqlite:///{tmp_path}/assaycast.db", tmp_path) as site:
        yield site


@pytest.fixture
def postgres_site(postgres, tmp_path):
    with Site(postgres.new_database(), tmp_path) as site:
        yield site


@pytest.fixture
def fragile_site(own_postgres, tmp_path):
    """On a PostgreSQL server that the test may kill."""
    with Site(own_postgres.new_database(), tmp_path) as site:
        yield site


@pytest.fixture
def small_disk():
    """Gives a function that mounts a file system of a few megabytes on a new folder."""
    mounted = []

    def mount(folder):
        folder.mkdir()
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], capture_output=True).returncode:
            pytest.skip("mounting a small disk needs root, on Linux")
        mounted.append(folder)
        return folder

    yield mount
    for folder in mounted:
        subprocess.run(["umount", "--lazy", folder], check=True)
