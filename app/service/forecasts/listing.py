"""List the record and the last estimates, oldest first, reading only as far as the caller does."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

from app.service.forecasts import estimates, record
from app.service.forecasts.record import Record
from app.service.replies import IsoTime, number_or_none
from app.service.streams.transaction import StreamTransaction
from app.storage import forecasts
from app.times import FAR_PAST, iso

ORIGINS_AT_ONCE, ROWS_AT_ONCE = 500, 20_000


@dataclass
class RecordedForecast:
    variable: str
    origin: IsoTime
    last_value: float
    horizon: int
    time: IsoTime
    value: float
    lower: float | None
    upper: float | None
    p_off_spec: float | None
    actual: float | None
    model: int
    issued_at: IsoTime


def recorded_forecasts(
    stream: StreamTransaction,
    variable: str | None,
    start: int,
    end: int,
    horizon: int | None,
    first_origin: int = FAR_PAST,
) -> Iterator[RecordedForecast]:
    """The forecasts for times from `start` up to `end`, by origin, variable and horizon."""
    first_origin = max(first_origin, start - stream.issued.furthest_ahead)
    names, ids = stream.settings.chosen(variable), stream.variable_ids
    while names:
        most = min(ROWS_AT_ONCE // (len(names) * stream.settings.horizon) + 1, ORIGINS_AT_ONCE)
        pages = {name: forecasts.origins(stream.connection, ids[name], first_origin, end, most) for name in names}
        names = [name for name in names if pages[name]]
        # Stop where the first full page ends, so that no variable runs ahead of another.
        until = min((pages[name][-1] + 1 for name in names if len(pages[name]) == most), default=end)
        rows: list[tuple[int, RecordedForecast]] = []
        for name in names:
            chosen = record.read_origins(stream, name, first_origin, until).for_times(start, end)
            if horizon is not None:
                chosen = chosen.at_horizon(horizon)
            rows += zip(chosen.origin.tolist(), _rows(name, chosen), strict=True)
        rows.sort(key=lambda row: row[0])
        yield from (row for _, row in rows)
        first_origin = until


def last_estimates(
    stream: StreamTransaction, variable: str | None, start: int, end: int, horizon: int | None
) -> Iterator[RecordedForecast]:
    """The estimates for times from `start` up to `end`, by time and variable."""
    names = stream.settings.chosen(variable)
    most = min(ROWS_AT_ONCE // len(names) + 1, ORIGINS_AT_ONCE)

    def by_time(name: str, start: int) -> Iterator[tuple[int, RecordedForecast]]:
        while times := (page := estimates.read_period(stream, name, start, end, most)).forecast["time"].tolist():
            yield from zip(times, _rows(name, page), strict=True)
            start = times[-1] + 1

    merged = heapq.merge(*(by_time(name, start) for name in names), key=lambda timed: timed[0])
    return (row for _, row in merged if horizon in (None, row.horizon))


def _rows(name: str, chosen: Record) -> Iterator[RecordedForecast]:
    columns = (column.tolist() for column in vars(chosen).values())
    for origin, model, issued_at, last_value, forecast, actual, _ in zip(*columns, strict=True):
        horizon, time, _, _, value, lower, upper, p_off_spec = forecast
        yield RecordedForecast(
            name,
            iso(origin),
            last_value,
            horizon,
            iso(time),
            value,
            number_or_none(lower),
            number_or_none(upper),
            number_or_none(p_off_spec),
            number_or_none(actual),
            model,
            iso(issued_at),
        )
