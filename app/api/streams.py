"""Routes that declare and steer a stream."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Query, Request, Response

from app.api import bodies, shapes
from app.api.access import Admin, Caller, Reader, Writer
from app.api.lists import PAGE, Limit, in_turns, json_response, page_response
from app.service.assays.reading import moment
from app.service.streams import declaring as streams
from app.service.streams.settings import StreamSettings, patched
from app.service.streams.state import View
from app.service.streams.transaction import Ledger, changing, viewing
from app.service.training import schedule
from app.times import iso, now

T = TypeVar("T")
router = APIRouter(prefix="/streams", tags=["streams"])

EXAMPLE = {
    "interval": "PT1H",
    "variables": [
        {"name": "CaO", "unit": "%", "min": 0, "max": 100, "spec_low": 10.5, "spec_high": 12.0},
        {"name": "SiO2", "unit": "%"},
        {"name": "feed_rate", "unit": "t/h", "role": "input", "missing_values": [-9999]},
    ],
}


async def change(
    caller: Caller, stream: str, action: Callable[[Ledger], T], declare: StreamSettings | None = None
) -> tuple[T, View]:
    """Run `action` in the stream's turn, and show its outcome on this process at once."""

    def run() -> tuple[T, Ledger]:
        with changing(caller.database, stream, declare) as ledger:
            return action(ledger), ledger

    result, ledger = await asyncio.to_thread(run)
    return result, caller.board.put(ledger.row)


async def look(caller: Caller, stream: str, action: Callable[[Ledger], T]) -> T:
    def run() -> T:
        with viewing(caller.database, stream) as ledger:
            return action(ledger)

    return await asyncio.to_thread(run)


@router.get("", response_model=list[shapes.Stream])
async def list_streams(
    request: Request,
    caller: Reader,
    limit: Limit = None,
    cursor: Annotated[str, Query(description="From `Link`.")] = "",
) -> Response:
    """Every stream that the key reaches, by name, with its settings and health."""
    views, size = [view for view in caller.board.reachable(caller.key) if view.row.name >= cursor], limit or PAGE
    rows = [view.describe(now()) async for view in in_turns(views[:size])]
    return page_response(request, rows, views[size].row.name if len(views) > size else None)


@router.get("/{stream}", response_model=shapes.Stream)
async def get_stream(stream: str, caller: Reader) -> Response:
    return json_response((await caller.board.view(stream)).describe(now()))


@router.put(
    "/{stream}",
    response_model=shapes.Stream,
    responses={201: {"model": shapes.Stream}},
    openapi_extra=bodies.documented(StreamSettings, EXAMPLE),
)
async def declare_stream(stream: str, request: Request, caller: Admin) -> Response:
    """Declare a stream, or replace its settings. A variable that has data cannot be left out: mark it `retired`."""
    settings = await bodies.document(request, StreamSettings)

    def declare(ledger: Ledger) -> bool:
        is_new = not ledger.row.revision
        streams.apply_settings(ledger, settings, caller.key.name)
        return is_new

    is_new, view = await change(caller, streams.check_name(stream), declare, settings)
    return json_response(view.describe(now()), 201 if is_new else 200)


@router.patch(
    "/{stream}",
    response_model=shapes.Stream,
    openapi_extra=bodies.documented(shapes.StreamChange, {"variables": [{"name": "CaO", "spec_high": 12.2}]}),
)
async def change_stream(stream: str, request: Request, caller: Admin) -> Response:
    """Change only the settings that are named. Variables are matched by name."""
    changes = (await bodies.document(request, shapes.StreamChange)).model_dump()
    _, view = await change(
        caller,
        stream,
        lambda ledger: streams.apply_settings(ledger, patched(ledger.settings, changes), caller.key.name),
    )
    return json_response(view.describe(now()))


@router.post("/{stream}/retrain", status_code=202, response_model=shapes.Stream)
async def retrain(stream: str, caller: Writer) -> Response:
    """Train now. `training_due` turns false when the new models serve."""
    _, view = await change(caller, stream, lambda ledger: schedule.ask(ledger.row, at_once=True))
    return json_response(view.describe(now()), 202)


@router.get("/{stream}/exclusions", response_model=list[shapes.Exclusion])
async def list_exclusions(stream: str, caller: Reader) -> Response:
    return json_response([_shown(each) for each in await look(caller, stream, lambda ledger: ledger.row.exclusions)])


@router.post(
    "/{stream}/exclusions",
    status_code=201,
    response_model=shapes.Exclusion,
    openapi_extra=bodies.documented(
        shapes.NewExclusion, {"from": "2026-03-01T00:00:00Z", "to": "2026-03-08T00:00:00Z", "reason": "Shutdown"}
    ),
)
async def exclude_period(stream: str, request: Request, caller: Writer) -> Response:
    """Keep a period out of the models. Its assays stay stored."""
    new = await bodies.document(request, shapes.NewExclusion)

    def exclude(ledger: Ledger) -> dict[str, Any]:
        timezone = ledger.settings.timezone
        start, end = moment(str(new.start), timezone, "from"), moment(str(new.end), timezone, "to")
        return streams.exclude(ledger, start, end, new.reason, caller.key.name)

    exclusion, _ = await change(caller, stream, exclude)
    return json_response(_shown(exclusion), 201)


@router.delete("/{stream}/exclusions/{id}", status_code=204)
async def delete_exclusion(stream: str, id: int, caller: Writer) -> None:
    await change(caller, stream, lambda ledger: streams.readmit(ledger, id, caller.key.name))


def _shown(exclusion: dict[str, Any]) -> dict[str, Any]:
    return exclusion | {name: iso(exclusion[name]) for name in ("from", "to", "created_at")}
