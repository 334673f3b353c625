"""List the record, oldest origin first, reading only as far as the caller does."""

from collections.abc import Iterator
from dataclasses import dataclass

from app.service.forecasts import record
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
            rows += _by_origin(name, chosen if horizon is None else chosen.at_horizon(horizon))
        rows.sort(key=lambda row: row[0])
        yield from (row for _, row in rows)
        first_origin = until


def _by_origin(name: str, chosen: Record) -> Iterator[tuple[int, RecordedForecast]]:
    columns = (column.tolist() for column in vars(chosen).values())
    for origin, model, issued_at, last_value, forecast, actual in zip(*columns, strict=True):
        horizon, time, _, _, value, lower, upper, p_off_spec = forecast
        row = RecordedForecast(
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
        yield origin, row
