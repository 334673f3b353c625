"""List the record and the last estimates, oldest first, reading only as far as the caller does."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from app.service.forecasts import estimates, record
from app.service.forecasts.record import Record
from app.service.replies import IsoTime, iso_column
from app.service.streams.transaction import StreamTransaction
from app.storage import forecasts
from app.times import FAR_PAST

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
) -> Iterator[pl.DataFrame]:
    """Tables of `RecordedForecast`, for times from `start` up to `end`, by origin, variable and horizon."""
    first_origin = max(first_origin, start - stream.issued.furthest_ahead)
    names, ids = stream.settings.chosen(variable), stream.variable_ids
    while names:
        most = min(ROWS_AT_ONCE // (len(names) * stream.settings.horizon) + 1, ORIGINS_AT_ONCE)
        pages = {name: forecasts.origins(stream.connection, ids[name], first_origin, end, most) for name in names}
        names = [name for name in names if pages[name]]
        # Stop where the first full page ends, so that no variable runs ahead of another.
        until = min((pages[name][-1] + 1 for name in names if len(pages[name]) == most), default=end)
        read = {name: record.read_origins(stream, name, first_origin, until).for_times(start, end) for name in names}
        if read:
            yield _table(read, horizon, by="origin")
        first_origin = until


def last_estimates(
    stream: StreamTransaction, variable: str | None, start: int, end: int, horizon: int | None
) -> Iterator[pl.DataFrame]:
    """Likewise the estimates, by time and variable."""
    names = stream.settings.chosen(variable)
    most = min(ROWS_AT_ONCE // len(names) + 1, ORIGINS_AT_ONCE)
    while start < end:
        pages = {name: estimates.read_period(stream, name, start, end, most) for name in names}
        full = [page.forecast["time"] for page in pages.values() if len(page.forecast) == most]
        until = min((int(times[-1]) + 1 for times in full), default=end)
        yield _table({name: page.for_times(start, until) for name, page in pages.items()}, horizon, by="time")
        start = until


def _table(records: Mapping[str, Record], horizon: int | None, by: Literal["origin", "time"]) -> pl.DataFrame:
    names = pl.Series(list(records)).gather(
        np.arange(len(records)).repeat([len(each.origin) for each in records.values()])
    )
    whole = Record(*map(np.concatenate, zip(*(vars(each).values() for each in records.values()), strict=True)))
    made = whole.forecast
    columns = {
        "variable": names,
        "origin": iso_column(whole.origin),
        "last_value": whole.last_value,
        "time": iso_column(made["time"]),
        **{name: made[name] for name in ("horizon", "value", "lower", "upper", "p_off_spec")},
        "actual": whole.actual,
        "model": whole.model,
        "issued_at": iso_column(whole.issued_at),
    }
    order = np.argsort(whole.origin if by == "origin" else made["time"], kind="stable")
    chosen = order if horizon is None else order[made["horizon"][order] == horizon]
    return pl.DataFrame(columns, nan_to_null=True)[chosen]
