"""The short form of benchmarks/faults.py."""

import pytest

from tests.operations.drill import Drill
from tests.operations.watching import sql


def test_kills_on_sqlite_lose_nothing_and_all_resumes(sqlite_site):
    drill = Drill(sqlite_site)
    drill.run(["worker", "api"])

    # The audit would have noticed.
    sql(sqlite_site, "UPDATE slot_blocks SET summaries = substr(summaries, 17)")
    with pytest.raises(AssertionError, match="the summaries of"):
        drill.audit()
    first = drill.streams[0].name
    revision = next(each.revision for each in drill.requests if each.revision and each.stream == first)
    for condition, finding in (("variable_id % 2 = 0", "half stored"), ("true", "lost")):
        sql(sqlite_site, f"DELETE FROM assays WHERE revision = {revision} AND {condition}")
        with pytest.raises(AssertionError, match=finding):
            drill.audit()


def test_kills_on_postgres_lose_nothing_and_all_resumes(own_postgres, fragile_site):
    Drill(fragile_site, own_postgres).run(["postgres", "api", "worker", "worker"])
