"""The rules behind `status`, at times and in states that are slow to reach through a server."""

import pytest

from app.service.forecasts.current import CurrentForecast
from app.service.streams.health import OVERDUE_AFTER, assess
from app.service.streams.settings import parse_settings
from app.service.streams.state import StreamState
from app.storage.streams import Schedule, Waiting

HOUR = 3_600_000
SETTINGS = parse_settings({"variables": [{"name": "CaO"}]})


def health(now, away=False, forecast=None, asked_at=None, failure=None):
    fields = {"origin": 0, "usual_gap": HOUR, "model": 1} | (forecast or {})
    forecasts = {"CaO": CurrentForecast(0, [], [], [], [], **fields)}
    schedule = Schedule(asked_at=asked_at, waiting={} if asked_at is None else {"CaO": Waiting(1, 1, failure=failure)})
    return assess(StreamState("plant", 1, 1, SETTINGS, forecasts, schedule, database_away=away), now)


@pytest.mark.parametrize(
    ("state", "status", "codes"),
    [
        (health(4 * HOUR), "ok", []),
        (health(4 * HOUR + 1), "stale", ["lab_late"]),
        (health(5 * HOUR, forecast={"model": None}), "warming_up", ["warming_up", "lab_late"]),
        (health(0, forecast={"model": None, "doubts": {"forecast_failed": ""}}), "degraded", ["forecast_failed"]),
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
