"""Tries a method on the newest assays, by fits that saw nothing after them, and scores it there."""

import math
from collections.abc import Callable
from functools import reduce
from itertools import pairwise

import numpy as np

from app.forecasting.calibration.blend import Blend, learn_blend
from app.forecasting.calibration.intervals import PastErrors, distribution
from app.forecasting.calibration.track_record import TrackRecord
from app.forecasting.forecaster import ErrorGrowth, Estimates, Forecaster, Queries, Steps
from app.forecasting.history import Floats, History, Integers
from app.forecasting.scores import HeldOutScores, coverage, score
from app.forecasting.screening.slips import LARGEST

HELD_OUT_ASSAYS = 500  # leaves about 25 errors beyond each end of a 90% interval
NEVER_HELD_OUT_PART = 3  # the oldest third of the assays is always left to fit on
LONG_HISTORY_ASSAYS = 2 * HELD_OUT_ASSAYS  # a fit on more gains too little from the held-out assays to be repeated
FIRST_BLOCK = 4  # origins; the blend is learned again each time they double

SCORED_LEVEL = 0.9  # of the interval whose held-out coverage is reported
COVERAGE_TRIALS = 50  # at most, as each costs a distribution of its own
UNTRIED_PART = 4  # the first quarter of the held-out origins only supplies errors to later intervals


def try_held_out(window: History, steps: Steps, fit: Callable[[History], Forecaster]) -> tuple[Blend, TrackRecord]:
    """Forecast from the newest assays in stretches, each by a fit that saw nothing after its start."""
    rows = window.measured(window.names[0])
    first = max(len(rows) // NEVER_HELD_OUT_PART, len(rows) - HELD_OUT_ASSAYS)
    origins, assays = rows[first:], window.values[rows[first:], 0]
    followers = steps.followers(origins)
    horizons = np.where(followers < 0, steps.horizons, origins[followers] - origins[:, None])

    stretch_count = 1 if first > LONG_HISTORY_ASSAYS else 2
    stretches = []
    for start, stop in pairwise(np.unique(np.linspace(0, len(origins), stretch_count + 1).astype(int))):
        forecaster = fit(window.until(window.first_slot + origins[start]))
        which = np.arange(stop - start).repeat(steps.count)
        stretches.append(forecaster.predict(window, Queries(origins[start:stop], which, horizons[start:stop].ravel())))
    estimates = Estimates(*np.hstack(stretches).clip(-LARGEST, LARGEST).reshape(-1, *horizons.shape))

    return _blended(window.first_slot + origins, assays, estimates, steps)


def _blended(slots: Integers, assays: Floats, estimates: Estimates, steps: Steps) -> tuple[Blend, TrackRecord]:
    """The blend that all the estimates teach, and a record in which each was blended as earlier ones taught."""
    table, count = np.array(estimates), len(slots)

    def learned_by(origin: int) -> Blend:
        so_far = slice(origin + 1)
        return learn_blend(steps, Estimates(*table[:, so_far]), steps.outcomes(slots[so_far], assays[so_far]), count)

    starts, start = [0], FIRST_BLOCK
    while start < count:
        starts.append(start)
        start *= 2
    blocks = [
        TrackRecord.of(slots[start:stop], assays[start:stop], Estimates(*table[:, start:stop]), learned_by(start))
        for start, stop in pairwise([*starts, count])
    ]
    return learned_by(count - 1), reduce(TrackRecord.followed_by, blocks)


def held_out_scores(record: TrackRecord, steps: Steps, growth: ErrorGrowth | None) -> tuple[HeldOutScores, ...]:
    """The figures of forecasts made at their origins, for each step ahead at which an assay was taken."""
    actual, forecasts = steps.outcomes(record.slots, record.assays), record.assays[:, None] + record.blind
    lower, upper = _trial_intervals(record, steps, growth)
    by_step = [score(actual[:, step], forecasts[:, step], record.assays) for step in range(steps.count)]
    return tuple(
        HeldOutScores(
            horizon=int(steps.horizons[step]),
            count=scores.count,
            mae=scores.mae,
            rmse=scores.rmse,
            bias=scores.bias,
            coverage=coverage(actual[:, step], lower[:, step], upper[:, step]),
            last_value_mae=scores.last_value_mae,
            last_value_rmse=scores.last_value_rmse,
        )
        for step, scores in enumerate(by_step)
        if scores.count
    )


def _trial_intervals(record: TrackRecord, steps: Steps, growth: ErrorGrowth | None) -> tuple[Floats, Floats]:
    """The (origins, steps) bounds, from the errors known at each origin; NaN where none was tried."""
    forecasts, followers = record.assays[:, None] + record.blind, steps.followers(record.slots)
    all_errors = steps.outcomes(record.slots, record.assays) - forecasts
    expected = None if growth is None else np.sqrt(growth.variance(np.append(steps.gap, steps.horizons), blindness=1))
    steps_ahead, count = np.arange(1, steps.count + 1), len(forecasts)
    lower, upper = np.full((2, *forecasts.shape), np.nan)
    for origin in range(count // UNTRIED_PART, count - 1, math.ceil(count / COVERAGE_TRIALS)):
        so_far = slice(origin + 1)
        errors = np.where(followers[so_far] <= origin, all_errors[so_far], np.nan)
        past = PastErrors(errors[:, 0], errors, np.zeros_like(errors), steps_ahead)
        lower[origin], upper[origin] = distribution(forecasts[origin], past, expected).interval(SCORED_LEVEL)
    return lower, upper
