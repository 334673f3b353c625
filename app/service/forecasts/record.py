"""The live record: forecasts kept as issued, and joined to their assays when they are read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.forecasting.grid import Ints
from app.forecasting.history import Floats
from app.service.forecasts.current import Outlook
from app.service.streams.transaction import Ledger
from app.storage import forecasts
from app.times import FAR_PAST, iso

SKILL_SLOTS = 100
ORIGINS_AT_ONCE, ROWS_AT_ONCE = 500, 20_000


@dataclass(frozen=True)
class Record:
    """One target's forecasts, an entry for each origin and horizon."""

    origin: Ints
    model: Ints
    issued_at: Ints
    last_value: Floats
    forecast: NDArray[np.void]  # of forecasts.HORIZON
    actual: Floats  # NaN until it is known

    def where(self, chosen: NDArray[np.bool_]) -> "Record":
        return Record(*(column[chosen] for column in vars(self).values()))


def keep(ledger: Ledger, outlooks: dict[str, Outlook]) -> None:
    """Record each forecast, unless one from the same origin is there already."""
    grid, rows = ledger.settings.grid, []
    for target, outlook in outlooks.items():
        if outlook.model is None or outlook.origin is None:
            continue
        horizons = np.empty(len(outlook.values), forecasts.HORIZON)
        horizons["horizon"] = np.arange(1, len(horizons) + 1)
        slots = grid.slot(outlook.origin) + np.arange(1, len(horizons) + 2)
        bounds = grid.starts(slots)
        horizons["time"], horizons["start"], horizons["end"] = grid.times(slots[:-1]), bounds[:-1], bounds[1:]
        horizons["value"], horizons["p_off_spec"] = np.array([outlook.values, outlook.p_off_spec], dtype=float)
        horizons["lower"], horizons["upper"] = np.array([outlook.lower, outlook.upper], dtype=float)
        # After a withdrawal the origin moves back, to before assays that were known. Those are no forecasts.
        known = ledger.times_known(target, int(bounds[0]), int(bounds[-1]))
        unknown = np.diff(np.searchsorted(known, bounds)) == 0
        ledger.row.reach = max(ledger.row.reach, int(horizons["time"][-1]) - outlook.origin)
        rows.append(
            {
                "variable_id": ledger.ids[target],
                "origin": outlook.origin,
                "model_id": outlook.model,
                "issued_at": outlook.issued_at,
                "last_value": outlook.last_value,
                "horizons": horizons[unknown].tobytes(),
            }
        )
    forecasts.keep_first(ledger.connection, rows)


def of_origins(ledger: Ledger, target: str, start: int, end: int, limit: int = 2**31 - 1) -> Record:
    rows = forecasts.between(ledger.connection, ledger.ids[target], start, end, limit)
    origins, models, issued, last_values, packed = zip(*rows, strict=True) if rows else [()] * 5
    counts = np.fromiter(map(len, packed), np.int64) // forecasts.HORIZON.itemsize
    forecast = np.frombuffer(b"".join(packed), forecasts.HORIZON)
    origin, model, issued_at = np.repeat(np.array([origins, models, issued], dtype=np.int64), counts, axis=1)
    last_value = np.repeat(np.array(last_values, dtype=float), counts)
    return Record(origin, model, issued_at, last_value, forecast, _actuals(ledger, target, forecast))


def _actuals(ledger: Ledger, target: str, forecast: NDArray[np.void]) -> Floats:
    if not len(forecast):
        return np.empty(0)
    times, values = ledger.usable(target, int(forecast["start"].min()), int(forecast["end"].max()))
    bounds = np.searchsorted(times, np.column_stack([forecast["start"], forecast["end"]]))
    sums = np.add.reduceat(np.append(values, 0), bounds.ravel())[::2]
    counts = bounds[:, 1] - bounds[:, 0]
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def of_period(ledger: Ledger, target: str, start: int, end: int) -> Record:
    """The forecasts for times from `start` up to `end`."""
    record = of_origins(ledger, target, start - ledger.row.reach, end)
    return record.where((record.forecast["time"] >= start) & (record.forecast["time"] < end))


def recent_skill(ledger: Ledger, target: str, origin: int | None) -> float | None:
    """One step ahead: 0 is no better than repeating the last value, and 1 is perfect."""
    if origin is None:
        return None
    record = of_origins(ledger, target, origin - SKILL_SLOTS * ledger.settings.grid.interval, origin)
    scored = record.where((record.forecast["horizon"] == 1) & np.isfinite(record.actual))
    naive = np.abs(scored.actual - scored.last_value).sum()
    return float(1 - np.abs(scored.actual - scored.forecast["value"]).sum() / naive) if naive else None


def listing(
    ledger: Ledger, variable: str | None, start: int, end: int, horizon: int | None, first_origin: int = FAR_PAST
) -> Iterator[dict[str, Any]]:
    """The forecasts for times from `start` up to `end`, by origin, variable and horizon."""
    first_origin = max(first_origin, start - ledger.row.reach)
    names = ledger.chosen(variable)
    while names:
        most = min(ROWS_AT_ONCE // (len(names) * ledger.settings.horizon) + 1, ORIGINS_AT_ONCE)
        pages = {
            name: forecasts.origins(ledger.connection, ledger.ids[name], first_origin, end, most) for name in names
        }
        names = [name for name in names if pages[name]]
        # Stop where the first full page ends, so that no variable runs ahead of another.
        until = min((pages[name][-1] + 1 for name in names if len(pages[name]) == most), default=end)
        rows: list[tuple[int, dict[str, Any]]] = []
        for name in names:
            record = of_origins(ledger, name, first_origin, until)
            chosen = (record.forecast["time"] >= start) & (record.forecast["time"] < end)
            rows += _rows(
                name, record.where(chosen if horizon is None else chosen & (record.forecast["horizon"] == horizon))
            )
        rows.sort(key=lambda row: row[0])
        yield from (row for _, row in rows)
        first_origin = until


def _rows(name: str, record: Record) -> Iterator[tuple[int, dict[str, Any]]]:
    for origin, model, issued_at, last_value, forecast, actual in zip(
        *(column.tolist() for column in vars(record).values()), strict=True
    ):
        horizon, time, _, _, value, lower, upper, p_off_spec = forecast
        yield (
            origin,
            {
                "variable": name,
                "origin": iso(origin),
                "last_value": last_value,
                "horizon": horizon,
                "time": iso(time),
                "value": value,
                "lower": lower if lower == lower else None,
                "upper": upper if upper == upper else None,
                "p_off_spec": p_off_spec if p_off_spec == p_off_spec else None,
                "actual": actual if actual == actual else None,
                "model": model,
                "issued_at": iso(issued_at),
            },
        )
