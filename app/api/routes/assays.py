"""Routes that take, list and withdraw assays."""

import asyncio
from contextlib import nullcontext
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from app.api import bodies, requests
from app.api.access import Caller, Reader, Writer
from app.api.responses import json_response
from app.api.routes.lists import AS_CSV, TIME, Paging, Period, VariableFilter
from app.labfiles import ReadOptions, read_file, read_json
from app.service.assays import listing, reading, storing
from app.service.assays.listing import Assay, AssayVersion
from app.service.assays.receipts import Preview, Receipt, Withdrawal
from app.service.errors import no_such_stream, refuse_field
from app.service.streams import catalog
from app.service.streams.settings import Timezone
from app.service.streams.state import StreamState
from app.service.streams.transaction import StreamTransaction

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
    response_model=Receipt | Preview,
    openapi_extra=bodies.documented(
        requests.Samples,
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
        receipt, state = await asyncio.to_thread(_take, caller, stream, data, claims_json, upload)
    if state:
        caller.streams.put(state)
    return json_response(receipt)


def _take(
    caller: Caller, stream: str, data: bytes, claims_json: bool, upload: Upload
) -> tuple[Receipt, StreamState | None]:
    declared = catalog.settings_of(caller.database, stream)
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
    load = storing.Load(stream, read, settings, declared is None, upload.restore)
    if upload.dry_run:
        return storing.dry_run(caller.database, load), None
    return storing.store(caller.database, load, caller.key.name)


@router.get("", response_model=list[Assay], responses=AS_CSV)
async def list_assays(
    stream: str, caller: Reader, period: Period, paging: Paging, variable: VariableFilter = None
) -> Response:
    """The current values, oldest first."""

    def respond(transaction: StreamTransaction) -> Response:
        start, end = period.on(transaction)
        tables_about = partial(listing.current_values, transaction, variable, max(start, paging.start), end)
        return paging.respond(tables_about, Assay, "time")

    return await caller.view(stream, respond)


@router.get("/history", response_model=list[AssayVersion], responses=AS_CSV)
async def list_versions(
    stream: str,
    caller: Reader,
    period: Period,
    paging: Paging,
    variable: VariableFilter = None,
    time: Annotated[str | None, Query(description=f"Only this sample. {TIME}")] = None,
) -> Response:
    """Every version of the values: who sent what, and when."""

    def respond(transaction: StreamTransaction) -> Response:
        start, end = period.on(transaction)
        if time is not None:
            exact = reading.moment(time, transaction.settings.timezone, "time")
            start, end = max(start, exact), min(end, exact + 1)
        tables_about = partial(listing.every_version, transaction, variable, max(start, paging.start), end)
        return paging.respond(tables_about, AssayVersion, "time")

    return await caller.view(stream, respond)


@router.delete("", response_model=Withdrawal)
async def withdraw_assay(
    stream: str,
    caller: Writer,
    time: Annotated[str, Query(description=f"The sample's exact time. {TIME}")],
    variable: Annotated[str | None, Query(description="By default, the whole sample.")] = None,
) -> Response:
    """Withdraw a value. It stays in the history, and posting it with `restore=true` brings it back."""

    def withdraw(transaction: StreamTransaction) -> Withdrawal:
        exact = reading.moment(time, transaction.settings.timezone, "time")
        return storing.withdraw(transaction, exact, variable, caller.key.name)

    withdrawal, _ = await caller.change(stream, withdraw)
    return json_response(withdrawal)
