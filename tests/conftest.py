import os
import shutil

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does, and before NumPy is imported

import pytest

from tests.harness import Postgres, Site, postgres_programs

DATABASES = ["sqlite", "postgres"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI allows no skipped test: {report.longrepr}"
    return report


def need_postgres():
    if postgres_programs() is None:
        pytest.skip("PostgreSQL's initdb is not installed")


@pytest.fixture(scope="session")
def program():
    """Gives a function that finds a program, or skips the test."""

    def find(name):
        return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def postgres():
    need_postgres()
    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def own_postgres():
    """A server that the test may kill."""
    need_postgres()
    server = Postgres()
    yield server
    server.close()


def new_url(request, folder):
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database()
    return f"sqlite:///{folder}/assaycast.db"


@pytest.fixture(params=DATABASES)
def site(request, tmp_path):
    """An empty database of each kind, with nothing running on it."""
    with Site(new_url(request, tmp_path), tmp_path) as site:
        yield site


@pytest.fixture(scope="session")
def _running(tmp_path_factory):
    sites = {}
    yield sites
    for site in sites.values():
        site.__exit__()


@pytest.fixture(params=DATABASES)
def api(request, _running, tmp_path_factory):
    """A client of a server and its worker, on each kind of database. Tests share them, and use streams of their own."""
    if request.param not in _running:
        folder = tmp_path_factory.mktemp(request.param)
        site = Site(new_url(request, folder), folder)
        site.serve().site = site
        _running[request.param] = site
    return _running[request.param].clients[0]
