"""What the list routes share: the period, paging, and CSV."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Annotated, Any, Literal

import polars as pl
from fastapi import Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from app.api.links import link_to, sent_path
from app.api.responses import json_response
from app.labfiles import parse_time, write_csv, write_table
from app.service.assays.reading import moment
from app.service.replies import columns_of, rows_of
from app.service.streams.state import StreamState
from app.service.streams.transaction import StreamTransaction
from app.times import FAR_FUTURE, FAR_PAST

PAGE, LONGEST_PAGE = 10_000, 100_000
ROWS_OF_CSV_AT_ONCE = 50_000
TIME = "ISO 8601, or epoch milliseconds."

VariableFilter = Annotated[str | None, Query(description="Only this variable.")]
HorizonFilter = Annotated[int | None, Query(ge=1, le=10_000, description="Only this many slots ahead.")]
Limit = Annotated[int | None, Query(ge=1, le=LONGEST_PAGE, description="Rows a page. The `Link` header has the next.")]
AS_CSV: dict[int | str, Any] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


async def in_turns(states: list[StreamState]) -> AsyncIterator[StreamState]:
    """Let other requests be answered while a thousand streams are gone through."""
    for count, state in enumerate(states, 1):
        yield state
        if count % 20 == 0:
            await asyncio.sleep(0)


def page_response(request: Request, rows: object, cursor: object | None) -> Response:
    return json_response(rows, headers=_next_link(request, cursor))


def _next_link(request: Request, cursor: object | None) -> dict[str, str]:
    if cursor is None:
        return {}
    query = request.url.include_query_params(cursor=cursor).query
    return {"Link": f'<{link_to(request, sent_path(request), query)}>; rel="next"'}


@dataclass(frozen=True)
class _Period:
    start: str | None
    end: str | None

    def on(self, transaction: StreamTransaction) -> tuple[int, int]:
        timezone = transaction.settings.timezone
        return (
            FAR_PAST if self.start is None else moment(self.start, timezone, "from"),
            FAR_FUTURE if self.end is None else moment(self.end, timezone, "to"),
        )


async def _period(
    start: Annotated[str | None, Query(alias="from", description=f"Inclusive. {TIME}")] = None,
    end: Annotated[str | None, Query(alias="to", description=f"Exclusive. {TIME}")] = None,
) -> _Period:
    return _Period(start, end)


@dataclass(frozen=True)
class _Paging:
    """A cursor is a time, and how many of that time's rows were sent already."""

    request: Request
    limit: int | None
    start: int
    skip: int
    as_csv: bool

    def respond(
        self, tables_about: Callable[[int], Iterator[pl.DataFrame]], kind: type[Any], time_field: str
    ) -> Response:
        """`tables_about(n)` lists the rows from `self.start` on, about n at a time."""
        if self.as_csv and self.limit is None:
            return _csv_response(_without_first(tables_about(ROWS_OF_CSV_AT_ONCE), self.skip), kind, {})
        end, cursor = self.skip + (self.limit or PAGE), None
        read = _first_rows(tables_about(end + 1), end + 1, kind)
        if len(read) > end:
            time = read[time_field][end]
            cursor = f"{parse_time(time, None)}.{(read[time_field][:end] == time).sum()}"
        if self.as_csv:
            return _csv_response([read[self.skip : end]], kind, _next_link(self.request, cursor))
        return page_response(self.request, rows_of(read[self.skip : end], kind), cursor)


def _first_rows(tables: Iterator[pl.DataFrame], count: int, kind: type[Any]) -> pl.DataFrame:
    """At least so many, if there are."""
    read = []
    for table in tables:
        read.append(table)
        count -= len(table)
        if count <= 0:
            break
    return pl.concat(read) if read else pl.DataFrame(schema=columns_of(kind))


def _without_first(tables: Iterator[pl.DataFrame], count: int) -> Iterator[pl.DataFrame]:
    for table in tables:
        yield table[count:]
        count = max(count - len(table), 0)


async def _paging(
    request: Request,
    limit: Limit = None,
    cursor: Annotated[str | None, Query(pattern=r"^-?[0-9]{1,14}\.[0-9]{1,6}$", description="From `Link`.")] = None,
    format: Annotated[
        Literal["json", "csv"] | None, Query(description="CSV has every row, unless `limit` is given.")
    ] = None,
) -> _Paging:
    start, skip = map(int, cursor.split(".")) if cursor else (FAR_PAST, 0)
    as_csv = format == "csv" or (format is None and request.headers.get("accept", "").startswith("text/csv"))
    return _Paging(request, limit, start, skip, as_csv)


def _csv_response(tables: Iterable[pl.DataFrame], kind: type[Any], headers: dict[str, str]) -> Response:
    # Written out first, so that a slow download holds no transaction open.
    file = tempfile.SpooledTemporaryFile(2**23)  # noqa: SIM115
    columns = columns_of(kind)
    file.write(write_csv(columns, []).encode())
    for table in tables:
        write_table(table.select(columns), file)
    return StreamingResponse(
        _drain(file), headers=headers | {"Content-Length": str(file.tell())}, media_type="text/csv"
    )


def _drain(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(2**20), b"")


Period = Annotated[_Period, Depends(_period)]
Paging = Annotated[_Paging, Depends(_paging)]
