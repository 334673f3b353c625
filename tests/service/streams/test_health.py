"""The rules behind `status`, at times and in states that are slow to reach through a server."""

import numpy as np
import pytest

from app.service.forecasts.current import Outlook
from app.service.forecasts.issuing import stuck_run
from app.service.streams.health import OVERDUE_AFTER, assess
from app.service.streams.settings import parse_settings
from app.storage.streams import StreamRow

HOUR = 3_600_000
SETTINGS = parse_settings({"variables": [{"name": "CaO"}]})


def health(now, away=False, outlook=None, **row):
    fields = {"origin": 0, "usual_gap": HOUR, "model": 1} | (outlook or {})
    return assess(StreamRow(1, "plant", "", **row), SETTINGS, {"CaO": Outlook(0, [], [], [], [], **fields)}, now, away)


@pytest.mark.parametrize(
    ("state", "status", "codes"),
    [
        (health(4 * HOUR), "ok", []),
        (health(4 * HOUR + 1), "stale", ["lab_late"]),
        (health(5 * HOUR, outlook={"model": None}), "warming_up", ["warming_up", "lab_late"]),
        (health(5 * HOUR, away=True), "stale", ["lab_late", "database_away"]),
        (health(OVERDUE_AFTER - 1, asked_at=0), "ok", []),
        (health(OVERDUE_AFTER, asked_at=0), "degraded", ["training_overdue"]),
        (health(0, asked_at=0, failure="Out of memory."), "degraded", ["training_failed"]),
    ],
)
def test_the_first_status_that_applies_is_shown(state, status, codes):
    assert state.verdict("CaO")[0] == state.verdict()[0] == status
    assert [trouble.code for trouble in state.troubles] == codes


def test_health_knows_when_the_clock_will_change_it():
    assert health(0).holds_until == 4 * HOUR + 1
    assert health(0, asked_at=0).holds_until == OVERDUE_AFTER


@pytest.mark.parametrize(
    ("values", "run"),
    [
        pytest.param([*range(20), *[5.5] * 6], 6, id="stuck"),
        pytest.param([*range(20), *[5.5] * 5], 0, id="too short to tell"),
        pytest.param([7.0] * 100, 0, id="always constant"),
        pytest.param(np.repeat(range(20), 8), 0, id="reported once a shift"),
    ],
)
def test_a_value_is_stuck_when_it_holds_far_longer_than_usual(values, run):
    assert stuck_run(np.array(values, dtype=float)) == run
