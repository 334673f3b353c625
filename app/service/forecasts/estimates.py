"""The last estimates: what stood for each assay's slot just before that assay arrived."""

from collections.abc import Mapping

import numpy as np

from app.forecasting.grid import Ints
from app.service.forecasts import record
from app.service.forecasts.computing import current_forecasts
from app.service.forecasts.current import CurrentForecast, from_json
from app.service.forecasts.record import Record
from app.service.forecasts.snapshot import read_snapshot
from app.service.streams.transaction import StreamTransaction
from app.storage import forecasts
from app.storage.forecasts import EstimateRow
from app.times import now

# A lab may report a day's samples together. More new slots than this are history, which nobody was waiting for.
MOST_AWAITED_SLOTS = 24

# As the record's HORIZON, but for a horizon of any length.
_FORECAST = np.dtype([("horizon", "i8"), *forecasts.HORIZON.descr[1:]])


def keep(stream: StreamTransaction, arriving: Mapping[str, Ints]) -> None:
    """Call this before the assays are stored, so that no estimate can have seen them. Takes their times, by target."""
    current = from_json(stream.issued.forecasts)
    wanted = {target: _horizons_awaited(stream, target, current[target], times) for target, times in arriving.items()}

    # A slot that is past, and beyond the horizon, is no longer in the current forecast.
    lacking = {
        target: horizons
        for target, horizons in wanted.items()
        if len(horizons) <= MOST_AWAITED_SLOTS and not set(horizons) <= set(current[target].horizons)
    }
    if lacking:
        current |= current_forecasts(read_snapshot(stream, only=list(lacking)), now(), also=lacking)

    rows = {stream.variable_ids[target]: _rows(stream, current[target], wanted[target]) for target in wanted}
    forecasts.keep_estimates(stream.connection, rows)


def read_period(stream: StreamTransaction, target: str, start: int, end: int, limit: int = 2**62) -> Record:
    """The first `limit` estimates for the times from `start` up to `end`."""
    rows = forecasts.estimates_between(stream.connection, stream.variable_ids[target], start, end, limit)
    table = np.array(rows, dtype=float).reshape(len(rows), len(EstimateRow._fields))  # None becomes NaN
    columns = dict(zip(EstimateRow._fields, table.T, strict=True))
    forecast = np.empty(len(rows), _FORECAST)
    for name in _FORECAST.names or ():
        forecast[name] = columns[name]
    origin, model, issued_at = (columns[name].astype(np.int64) for name in ("origin", "model_id", "issued_at"))
    return record.joined(stream, target, origin, model, issued_at, columns["last_value"], forecast)


def _horizons_awaited(stream: StreamTransaction, target: str, current: CurrentForecast, times: Ints) -> list[int]:
    """Of the slots after the origin that get their first value. A model may have seen one that was withdrawn since."""
    if current.model is None or current.origin is None:
        return []
    grid = stream.settings.grid
    origin, slots = grid.slot(current.origin), np.unique(grid.slots(times))
    slots = slots[slots > origin]
    if len(slots):
        known = stream.values.times_known(target, grid.start(int(slots[0])), grid.start(int(slots[-1]) + 1))
        slots = np.setdiff1d(slots, grid.slots(known))
    return [slot - origin for slot in slots.tolist()]


def _rows(stream: StreamTransaction, made: CurrentForecast, horizons: list[int]) -> list[EstimateRow]:
    if made.model is None or made.origin is None or made.last_value is None:
        return []
    grid, steps, rows = stream.settings.grid, made.steps, []
    for horizon in sorted(steps.keys() & horizons):
        slot = grid.slot(made.origin) + horizon
        row = EstimateRow(
            time=grid.time(slot),
            start=grid.start(slot),
            end=grid.start(slot + 1),
            origin=made.origin,
            model_id=made.model,
            issued_at=made.issued_at,
            last_value=made.last_value,
            **steps[horizon]._asdict(),
        )
        rows.append(row)
    return rows
