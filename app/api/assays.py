"""Routes that take, list and withdraw assays."""

import asyncio
from contextlib import nullcontext
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from app.api import bodies, shapes
from app.api.access import Caller, Reader, Writer
from app.api.lists import AS_CSV, TIME, Paging, Period, VariableFilter, json_response
from app.api.streams import change, look
from app.labfiles import ReadOptions, read_file, read_json
from app.service.assays import ingest, listing, loading, reading
from app.service.errors import refuse_field
from app.service.streams.settings import Timezone
from app.service.streams.transaction import Ledger, no_such_stream
from app.storage.streams import StreamRow

router = APIRouter(prefix="/streams/{stream}/assays", tags=["assays"])

MAX_UPLOAD_VALUES = 10_000_000
LARGE_UPLOAD_BYTES = 2**20
FILE = {"schema": {"type": "string", "format": "binary"}}
EXAMPLE = {"samples": [{"time": "2026-03-01T08:00:00+08:00", "values": {"CaO": 11.2, "SiO2": "8.41"}}]}


class Upload(BaseModel):
    on_error: Literal["refuse", "skip"] = Field("refuse", description="`skip` stores the rest, and lists `rejected`.")
    restore: bool = Field(False, description="Take back a value that was corrected or withdrawn.")
    dry_run: bool = Field(False, description="Show what was understood, and store nothing.")
    create: bool = Field(False, description="Declare the stream from the file if it is new. Needs the admin scope.")
    targets: list[str] = Field([], description="With `create`: the columns to forecast. By default, all.")
    timezone: Timezone | None = Field(None, description="For times without an offset. By default, the stream's.")
    time_column: str | None = None
    where: list[str] = Field([], description="Keep only the rows with `COLUMN=VALUE`.")
    date_order: Literal["day-first", "month-first"] | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None
    encoding: str | None = None


@router.post(
    "",
    response_model=shapes.Receipt,
    openapi_extra=bodies.documented(
        shapes.Samples,
        EXAMPLE,
        **{
            "text/csv": FILE,
            "application/octet-stream": FILE,
            "multipart/form-data": {"schema": {"type": "object", "properties": {"file": FILE["schema"]}}},
        },
    ),
)
async def post_assays(stream: str, request: Request, caller: Writer, upload: Annotated[Upload, Query()]) -> Response:
    """Store samples, sent as JSON or as a CSV or xlsx file. The reply comes after the commit."""
    if upload.create:
        caller.key.require("admin", stream)
    elif upload.targets:
        raise refuse_field(
            "invalid", "targets", "`targets` describes a new stream.", "Add create=true, or leave it out."
        )
    data = await bodies.upload(request)
    claims_json = "json" in request.headers.get("content-type", "").partition(";")[0]
    # Large uploads are read one at a time, which bounds the memory and leaves threads for the small ones.
    async with request.app.state.large_upload if len(data) > LARGE_UPLOAD_BYTES else nullcontext():
        receipt, row = await asyncio.to_thread(_take, caller, stream, data, claims_json, upload)
    if row:
        caller.board.put(row)
    return json_response(receipt)


def _take(
    caller: Caller, stream: str, data: bytes, claims_json: bool, upload: Upload
) -> tuple[dict[str, Any], StreamRow | None]:
    declared = loading.declared(caller.database, stream)
    # The bytes to skip are white space and those of byte-order marks.
    is_json = claims_json or data[:4096].lstrip(b" \t\r\n\0\xef\xbb\xbf\xfe\xff").startswith(b"{")
    if declared is None and (is_json or not upload.create):
        raise no_such_stream(stream)
    options = ReadOptions(
        timezone=upload.timezone or (declared.timezone if declared else None),
        where=reading.filters(upload.where),
        max_values=MAX_UPLOAD_VALUES,
        **upload.model_dump(include={"time_column", "date_order", "decimal", "sheet", "encoding"}),
    )
    expected = declared.expected if declared else None
    read = reading.read(data, expected, options, upload.on_error == "skip", read_json if is_json else read_file)
    settings = declared or reading.describe(read, {"timezone": upload.timezone}, upload.targets)[0]
    load = loading.Load(stream, read, settings, declared is None, upload.restore)
    if upload.dry_run:
        return loading.dry_run(caller.database, load), None
    return loading.store(caller.database, load, caller.key.name)


@router.get("", response_model=list[shapes.Assay], responses=AS_CSV)
async def list_assays(
    stream: str, caller: Reader, period: Period, paging: Paging, variable: VariableFilter = None
) -> Response:
    """The current values, oldest first."""
    return await look(caller, stream, partial(_list, listing.current_values, shapes.Assay, period, paging, variable))


@router.get("/history", response_model=list[shapes.AssayVersion], responses=AS_CSV)
async def list_versions(
    stream: str,
    caller: Reader,
    period: Period,
    paging: Paging,
    variable: VariableFilter = None,
    time: Annotated[str | None, Query(description=f"Only this sample. {TIME}")] = None,
) -> Response:
    """Every version of the values: who sent what, and when."""

    def respond(ledger: Ledger) -> Response:
        exact = None if time is None else reading.moment(time, ledger.settings.timezone, "time")
        return _list(listing.every_version, shapes.AssayVersion, period, paging, variable, ledger, exact)

    return await look(caller, stream, respond)


def _list(
    rows: Any,
    shape: type[BaseModel],
    period: Period,
    paging: Paging,
    variable: str | None,
    ledger: Ledger,
    exact: int | None = None,
) -> Response:
    start, end = period.on(ledger)
    if exact is not None:
        start, end = max(start, exact), min(end, exact + 1)
    listed = partial(rows, ledger, variable, max(start, paging.start), end)
    return paging.respond(listed, "time", list(shape.model_fields))


@router.delete("", response_model=shapes.Withdrawal)
async def withdraw_assay(
    stream: str,
    caller: Writer,
    time: Annotated[str, Query(description=f"The sample's exact time. {TIME}")],
    variable: Annotated[str | None, Query(description="By default, the whole sample.")] = None,
) -> Response:
    """Withdraw a value. It stays in the history, and posting it with `restore=true` brings it back."""

    def withdraw(ledger: Ledger) -> dict[str, int]:
        count = ingest.withdraw(
            ledger, reading.moment(time, ledger.settings.timezone, "time"), variable, caller.key.name
        )
        return {"revision": ledger.row.revision, "withdrawn": count}

    result, _ = await change(caller, stream, withdraw)
    return json_response(result)
