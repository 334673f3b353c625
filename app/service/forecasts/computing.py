"""From a snapshot to each target's current forecast. These are plain functions, with no database and no clock."""

import logging
import threading
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from app.forecasting import Forecast, History, Model, forecast
from app.forecasting.grid import Grid
from app.forecasting.history import Floats
from app.forecasting.series import usual_gap
from app.service.assays import misdated
from app.service.assays.gridding import limits
from app.service.forecasts import doubts
from app.service.forecasts.current import LEVEL, CurrentForecast, Numbers
from app.service.forecasts.snapshot import Snapshot, TargetSnapshot
from app.service.replies import number_or_none
from app.service.streams.settings import VariableSettings

log = logging.getLogger(__name__)

ASSAYS_FOR_USUAL_GAP = 50

# A forecast is many small NumPy calls. Threads that make them at once lose a third of their time passing the GIL.
_one_at_a_time = threading.Lock()


def current_forecasts(
    snapshot: Snapshot,
    now: int,
    level: float = LEVEL,
    explain: bool = False,
    also: Mapping[str, Collection[int]] | None = None,
) -> dict[str, CurrentForecast]:
    """`also` has horizons to forecast although they are past, by target."""
    forecasts = {}
    for target in snapshot.targets:
        past = also.get(target.name, ()) if also else ()
        with _one_at_a_time:
            forecasts[target.name] = _current_forecast(snapshot, target, now, level, explain, past)
    return forecasts


def next_change(snapshot: Snapshot, now: int) -> int | None:
    """When the first slot will be over whose inputs have arrived but do not count yet."""
    grid, ends = snapshot.settings.grid, []
    for target in snapshot.targets:
        if (history := target.history) is not None:
            first = _first_unfinished_slot(grid, history, target.name, now)
            is_input = [not variable.is_target for variable in history.variables]
            arrived = np.isfinite(history.values[first - history.first_slot :, is_input]).any(axis=1)
            if arrived.any():
                ends.append(grid.start(first + int(arrived.argmax()) + 1))
    return min(ends, default=None)


def _current_forecast(
    snapshot: Snapshot, target: TargetSnapshot, now: int, level: float, explain: bool, also: Collection[int]
) -> CurrentForecast:
    """The model's forecast if it gives one, and else the best that is left."""
    settings, name, active = snapshot.settings, target.name, target.active
    fallback = _last_assay_repeated(target, settings.grid, settings.horizon, now)
    if target.history is None:
        return fallback
    if active is None:
        last = target.last_forecast
        if last is not None and _outlasts_its_model(last, fallback):
            last = replace(last, last_assay=fallback.last_assay, assayed_ahead=fallback.assayed_ahead)
            return _with_doubts(last.at_level(level), fallback.doubts | doubts.model_retired(name))
        return fallback

    history = target.history.until(_first_unfinished_slot(settings.grid, target.history, name, now) - 1)
    fallback = replace(fallback, trained_at=active.trained_at)
    try:
        later = _later_horizons(active.model, history, settings.grid.slot(now), also)
        made = forecast(active.model, history, [*fallback.horizons, *later])
        blank = replace(fallback, model=active.id, later_horizons=later)
        current = _with_numbers(blank, made, settings.by_name[name], level, explain)
        return _with_doubts(current, doubts.of_forecast(name, made))
    except Exception:  # whatever is wrong with a model, the assays must still be stored
        log.exception("forecast failed", extra={"stream": snapshot.stream, "variable": name})
        return _with_doubts(fallback, doubts.forecast_failed(name))


def _last_assay_repeated(target: TargetSnapshot, grid: Grid, horizon: int, now: int) -> CurrentForecast:
    absent: Numbers = [None] * horizon
    empty = CurrentForecast(now, absent, absent, absent, absent, assays_needed=target.assays_needed)
    if target.history is None:
        return empty
    rows = target.history.measured(target.name)[-ASSAYS_FOR_USUAL_GAP:]
    last_value = float(target.history.column(target.name)[rows[-1]])
    return replace(
        empty,
        values=[last_value] * horizon,
        origin=grid.time(target.history.first_slot + int(rows[-1])),
        last_value=last_value,
        last_assay=target.last_assay,
        assayed_ahead=_assayed_ahead(target.history, target.name, grid, now),
        usual_gap=grid.interval * usual_gap(rows),
        doubts=(doubts.excluded(target.name) if target.origin_is_excluded else {}) | misdated.doubt(target.misdated),
    )


def _assayed_ahead(history: History, target: str, grid: Grid, now: int) -> list[tuple[int, float]]:
    rows = history.measured(target)[:-1]
    rows = rows[rows >= grid.slot(now) - history.first_slot]
    times = grid.times(history.first_slot + rows)
    return list(zip(times.tolist(), history.column(target)[rows].tolist(), strict=True))


def _outlasts_its_model(last: CurrentForecast, fallback: CurrentForecast) -> bool:
    """A retired model's last forecast serves while a new model is on its way, and only from the same assay."""
    from_same_assay = (last.origin, last.last_value) == (fallback.origin, fallback.last_value)
    return last.model is not None and not fallback.assays_needed and from_same_assay


def _first_unfinished_slot(grid: Grid, history: History, target: str, now: int) -> int:
    """Inputs after the origin count only once their slot is over."""
    return max(history.origin(target) + 1, grid.slot(now))


def _later_horizons(model: Model, history: History, present: int, also: Collection[int]) -> list[int]:
    """Those beyond the stream's that the tags reach: from the present slot on, and any that are `also` asked for.

    The newest slot of tags that counts is the one before the present. Tags therefore reach one slot further than an
    assay does, so that the present and a whole horizon after it have numbers.
    """
    origin = history.origin(model.target)
    newest = max((history.origin(name) for name in model.tags if len(history.measured(name))), default=None)
    if newest is None:
        return []
    reach = newest + model.horizon + 1 - origin
    return sorted(
        each for each in {*range(max(present - origin, 1), reach + 1), *also} if model.horizon < each <= reach
    )


def _with_numbers(
    blank: CurrentForecast, made: Forecast, variable: VariableSettings, level: float, explain: bool
) -> CurrentForecast:
    if not np.isfinite(made.values).all():
        raise ArithmeticError("the forecast is not a number")
    lower, upper = made.interval(level)
    p_off_spec = np.full(len(made.values), np.nan)
    if (variable.spec_low, variable.spec_high) != (None, None):
        p_off_spec = made.probability_outside(*limits(variable.spec_low, variable.spec_high))
    return replace(
        blank,
        values=_numbers(made.values),
        lower=_numbers(lower),
        upper=_numbers(upper),
        p_off_spec=_numbers(p_off_spec),
        contributions={name: moves.tolist() for name, moves in made.contributions().items()} if explain else None,
    )


def _with_doubts(current: CurrentForecast, more: dict[str, str]) -> CurrentForecast:
    return replace(current, doubts=current.doubts | more)


def _numbers(values: Floats) -> Numbers:
    return list(map(number_or_none, values.tolist()))
