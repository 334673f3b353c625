"""The short form of benchmarks/faults.py."""

from tests.operations.drill import Drill


def test_kills_on_sqlite_lose_nothing_and_all_resumes(sqlite_site):
    Drill(sqlite_site).run(["worker", "api"])


def test_kills_on_postgres_lose_nothing_and_all_resumes(own_postgres, fragile_site):
    Drill(fragile_site, own_postgres).run(["postgres", "api", "worker"])
