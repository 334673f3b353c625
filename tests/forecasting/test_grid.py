from datetime import datetime

import numpy as np
import pytest

from app.forecasting.grid import Grid, infer_interval, infer_phase
from app.times import DAY, HOUR

MINUTE = 60_000


def at(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


@pytest.mark.parametrize(
    ("grid", "sampled", "slot"),
    [
        pytest.param(Grid(HOUR), "2026-03-01T07:56Z", "2026-03-01T08:00Z", id="a little early"),
        pytest.param(Grid(HOUR), "2026-03-01T08:09Z", "2026-03-01T08:00Z", id="a little late"),
        pytest.param(Grid(HOUR), "2026-03-01T08:30Z", "2026-03-01T09:00Z", id="a tie goes to the later"),
        pytest.param(Grid(HOUR), "1950-03-01T08:29Z", "1950-03-01T08:00Z", id="before 1970"),
        pytest.param(Grid(HOUR, 0, "Asia/Kolkata"), "2026-03-01T08:09+05:30", "2026-03-01T08:00+05:30", id="half-hour"),
        pytest.param(
            Grid(8 * HOUR, 6 * HOUR, "Europe/Berlin"),
            "2026-01-10T14:20+01:00",
            "2026-01-10T14:00+01:00",
            id="winter shift",
        ),
        pytest.param(
            Grid(8 * HOUR, 6 * HOUR, "Europe/Berlin"),
            "2026-07-10T21:10+02:00",
            "2026-07-10T22:00+02:00",
            id="summer shift",
        ),
        pytest.param(
            Grid(DAY, 12 * HOUR, "Pacific/Auckland"), "2026-07-10T11:40+12:00", "2026-07-10T12:00+12:00", id="daily"
        ),
    ],
)
def test_a_sample_belongs_to_the_nearest_slot(grid, sampled, slot):
    assert grid.time(grid.slot(at(sampled))) == at(slot)


def test_hourly_slots_run_evenly_through_a_clock_change():
    grid = Grid(HOUR, 0, "Europe/Berlin")
    assert grid.slot(at("2026-10-25T02:00+01:00")) == grid.slot(at("2026-10-25T02:00+02:00")) + 1
    assert set(np.diff(grid.times(grid.slot(at("2026-10-24T22:00Z")) + np.arange(8)))) == {HOUR}


@pytest.mark.parametrize("timezone", [None, "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"])
@pytest.mark.parametrize("interval", [15 * MINUTE, HOUR, 90 * MINUTE, 2 * HOUR, 5 * HOUR, 8 * HOUR, DAY, 7 * DAY])
def test_slots_agree_with_searching_every_slot(interval, timezone):
    grid = Grid(interval, 30 * MINUTE % interval, timezone)
    slots = np.arange(at("2025-12-01T00:00Z") // interval, at("2027-02-01T00:00Z") // interval)
    centres = grid.times(slots)
    times = np.random.default_rng(0).integers(at("2026-01-01T00:00Z"), at("2027-01-01T00:00Z"), 300)
    times = np.concatenate([times, grid.starts(slots[6:-6:17]), grid.starts(slots[6:-6:17]) - 1])[:700]
    nearest_and_later = [slots[::-1][np.abs(centres[::-1] - time).argmin()] for time in times]
    assert (np.diff(centres) > 0).all()
    assert [grid.start(slot) for slot in slots[::17].tolist()] == grid.starts(slots[::17]).tolist()
    assert grid.slots(times).tolist() == nearest_and_later


@pytest.mark.parametrize(
    ("interval", "phase", "jitter"),
    [
        (HOUR, 0, 9 * MINUTE),
        (HOUR, 30 * MINUTE, 0),
        (8 * HOUR, 6 * HOUR, 25 * MINUTE),
        (DAY, 7 * HOUR, HOUR),
        (9000, 0, 0),
    ],
)
def test_the_grid_is_inferred_from_uneven_samples_with_gaps(interval, phase, jitter):
    random = np.random.default_rng(1)
    slots = np.flatnonzero(random.random(400) < 0.8) + 1_700_000_000_000 // interval
    times = slots * interval + phase + random.integers(-jitter, jitter + 1, len(slots))
    assert infer_interval([times, times[::4]]) == interval
    assert infer_phase(times, interval, None) == phase


@pytest.mark.parametrize("timezone", ["Europe/Berlin", "Australia/Lord_Howe"])
@pytest.mark.parametrize("last", ["2026-01-20T06:00Z", "2026-07-20T06:00Z", "1965-07-20T06:00Z"])
@pytest.mark.parametrize("interval", [45 * MINUTE, HOUR, 5 * HOUR, 8 * HOUR, 36 * HOUR])
def test_the_inferred_grid_passes_through_the_samples_in_either_season(interval, last, timezone):
    times = at(last) - interval * np.arange(20)[::-1]
    grid = Grid(interval, infer_phase(times, interval, timezone), timezone)
    assert grid.times(grid.slots(times)).tolist() == times.tolist()
