"""Makes a model: fits the method's forecaster, and tries earlier fits of it on the assays that came after them."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from app.forecasting.history import Flags, Floats, History, Integers
from app.forecasting.intervals import error_distribution
from app.forecasting.methods import FIT_BY_METHOD, METHODS, Forecaster
from app.forecasting.model import HeldOutForecasts, Model, VariableProfiles
from app.forecasting.scores import HeldOutScores, coverage, score
from app.forecasting.screening import never_near_zero, screened
from app.forecasting.series import needed_time_tolerance, outcomes, usual_gap

TRAINING_SLOTS = 8760  # a year of hours; it keeps a training's cost flat however long the history is
LONGEST_HORIZON = 168  # a week of hours
FEWEST_ASSAYS = 36  # 12 to fit on and 24 to hold out, which is enough errors for a first interval

HELD_OUT_ASSAYS = 500  # leaves about 25 errors beyond each end of a 90% interval
NEVER_HELD_OUT_PART = 3  # the oldest third of the assays is always left to fit on
LONG_HISTORY_ASSAYS = 2 * HELD_OUT_ASSAYS  # a fit on more gains too little from the held-out assays to be repeated

SCORED_LEVEL = 0.9  # of the interval whose held-out coverage is reported
COVERAGE_TRIALS = 128  # at most, as each costs an error distribution of its own
UNTRIED_PART = 4  # the first quarter of the held-out origins only supplies errors to later intervals


def assays_needed(history: History, target: str, horizon: int, method: str) -> int:
    """How many more assays of the target a first model needs; 0 when it can be trained."""
    _check_settings(horizon, method)
    rows = history.measured(target)
    in_window = rows > rows.max(initial=0) - TRAINING_SLOTS
    return max(0, FEWEST_ASSAYS - int(in_window.sum()))


def train(history: History, target: str, horizon: int, method: str, bins: int = 5) -> Model:
    """Train on the `TRAINING_SLOTS` slots that end at the target's newest assay."""
    if needed := assays_needed(history, target, horizon, method):
        raise ValueError(f"{target!r} has {FEWEST_ASSAYS - needed} assays, and a first model needs {FEWEST_ASSAYS}.")
    window = _training_window(history, target)
    zero_is_shutdown = np.array([never_near_zero(column) for column in window.values.T])
    window = replace(window, values=screened(window.values, zero_is_shutdown))
    rows = window.measured(target)
    time_tolerance = needed_time_tolerance(rows, horizon)

    def fit_until(last_row: int) -> Forecaster:
        return FIT_BY_METHOD[method](window.until(window.first_slot + last_row), time_tolerance, bins)

    held_out = _forecast_held_out(window, rows, fit_until)
    forecaster = fit_until(rows[-1])
    return Model(
        forecaster=forecaster,
        rows=len(rows),
        profiles=_profiles(window, zero_is_shutdown, forecaster.names),
        time_tolerance=time_tolerance,
        held_out=held_out,
        scores=_score_held_out(held_out, time_tolerance),
    )


def _check_settings(horizon: int, method: str) -> None:
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. Choose one of {', '.join(METHODS)}.")
    if not 1 <= horizon <= LONGEST_HORIZON:
        raise ValueError(f"The horizon must be from 1 to {LONGEST_HORIZON} slots, not {horizon}.")


def _training_window(history: History, target: str) -> History:
    """The slots to train on, from the first that holds anything, with the target first and no empty variable."""
    origin = history.origin(target)
    window = history.between(max(history.first_slot, origin - TRAINING_SLOTS + 1), origin)
    first_used_row = int((~np.isnan(window.values)).any(axis=1).argmax())
    others = [name for name in window.names if name != target and len(window.measured(name))]
    return window.select([target, *others]).between(window.first_slot + first_used_row, origin)


def _forecast_held_out(window: History, rows: Integers, fit_until: Callable[[int], Forecaster]) -> HeldOutForecasts:
    """Forecast the newest assays in stretches, each by a reduction and a fit that saw nothing after its start."""
    first = max(len(rows) // NEVER_HELD_OUT_PART, len(rows) - HELD_OUT_ASSAYS)
    stretch_count = 1 if first > LONG_HISTORY_ASSAYS else 2
    edges = np.unique(np.linspace(first, len(rows), stretch_count + 1).astype(int))
    is_target = np.arange(len(window.names)) == 0
    inputs_dead = replace(window, values=np.where(is_target, window.values, np.nan))

    stretches = []
    for start, stop in pairwise(edges):
        forecaster, origins = fit_until(rows[start]), rows[start:stop]
        without_inputs = forecaster.predict(inputs_dead, origins)[:1]
        stretches.append(np.vstack([without_inputs, forecaster.predict(window, origins)]))
    # A stretch whose forecaster kept no tag gives the same forecast at every lead.
    layers = np.arange(max(len(stretch) for stretch in stretches))
    forecasts = np.hstack([stretch.take(layers, axis=0, mode="clip") for stretch in stretches])
    origins = rows[first:]
    return HeldOutForecasts.of(
        window.first_slot + origins, window.values[origins, 0], window.variables[0].possible(forecasts)
    )


def _profiles(window: History, zero_is_shutdown: Flags, names: tuple[str, ...]) -> VariableProfiles:
    values = window.select(names).values
    return VariableProfiles(
        zero_is_shutdown=zero_is_shutdown[[window.index(name) for name in names]],
        gaps=np.array([usual_gap(window.measured(name)) for name in names]),
        lowest=np.nanmin(values, axis=0),
        highest=np.nanmax(values, axis=0),
    )


def _score_held_out(held_out: HeldOutForecasts, time_tolerance: Integers) -> tuple[HeldOutScores, ...]:
    """The figures for each step ahead at which an assay was taken."""
    forecasts = held_out.forecasts()
    actual = outcomes(held_out.slots, held_out.assays, len(time_tolerance))
    errors = actual - forecasts
    below, above = _trial_intervals(held_out, time_tolerance)
    by_step = [score(actual[:, step], forecasts[:, step], held_out.assays) for step in range(len(time_tolerance))]
    return tuple(
        HeldOutScores(
            horizon=step + 1,
            count=scores.count,
            mae=scores.mae,
            rmse=scores.rmse,
            bias=scores.bias,
            coverage=coverage(errors[:, step], below[:, step], above[:, step]),
            last_value_mae=scores.last_value_mae,
            last_value_rmse=scores.last_value_rmse,
        )
        for step, scores in enumerate(by_step)
        if scores.count
    )


def _trial_intervals(held_out: HeldOutForecasts, time_tolerance: Integers) -> tuple[Floats, Floats]:
    """The (origins, horizon) bounds on the error, from the errors known at each origin; NaN where none was tried."""
    slots, assays, forecasts = held_out.slots, held_out.assays, held_out.forecasts()
    below, above = np.full((2, *forecasts.shape), np.nan)
    stride = math.ceil(len(slots) / COVERAGE_TRIALS)
    for origin in range(len(slots) // UNTRIED_PART, len(slots) - 1, stride):
        past = slice(origin + 1)
        known = outcomes(slots[past], assays[past], len(time_tolerance), time_tolerance)
        below[origin], above[origin] = error_distribution(assays[past], forecasts[past], known).offsets(SCORED_LEVEL)
    return below, above
