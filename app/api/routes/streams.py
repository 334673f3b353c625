"""Routes that declare and steer a stream."""

from typing import Annotated
from weakref import WeakKeyDictionary

import orjson
from fastapi import APIRouter, Query, Request, Response

from app.api import bodies
from app.api.access import Admin, Reader, Writer
from app.api.requests import NewExclusion, StreamChange
from app.api.responses import json_response, to_json
from app.api.routes.lists import PAGE, Limit, in_turns, page_response
from app.service.assays.reading import moment
from app.service.streams import exclusions
from app.service.streams.declaring import apply_settings
from app.service.streams.description import Stream, describe
from app.service.streams.exclusions import Exclusion
from app.service.streams.settings import StreamSettings, check_stream_name, patched
from app.service.streams.state import StreamState
from app.service.streams.transaction import StreamTransaction
from app.service.training import attempts
from app.times import now

router = APIRouter(prefix="/streams", tags=["streams"])

EXAMPLE = {
    "interval": "PT1H",
    "variables": [
        {"name": "CaO", "unit": "%", "min": 0, "max": 100, "spec_low": 10.5, "spec_high": 12.0},
        {"name": "SiO2", "unit": "%"},
        {"name": "feed_rate", "unit": "t/h", "role": "input", "missing_values": [-9999]},
    ],
}

# Each stream's description, and until when it holds, since every open dashboard keeps asking for them all.
_descriptions: WeakKeyDictionary[StreamState, tuple[orjson.Fragment, int]] = WeakKeyDictionary()


def _described(state: StreamState) -> orjson.Fragment:
    if state not in _descriptions or _descriptions[state][1] <= now():
        description, holds_until = describe(state, now())
        _descriptions[state] = orjson.Fragment(to_json(description)), holds_until
    return _descriptions[state][0]


@router.get("", response_model=list[Stream])
async def list_streams(
    request: Request,
    caller: Reader,
    limit: Limit = None,
    cursor: Annotated[str, Query(description="From `Link`.")] = "",
) -> Response:
    """Every stream that the key reaches, by name, with its settings and health."""
    states, size = [state for state in caller.streams.reachable(caller.key) if state.name >= cursor], limit or PAGE
    rows = [_described(state) async for state in in_turns(states[:size])]
    return page_response(request, rows, states[size].name if len(states) > size else None)


@router.get("/{stream}", response_model=Stream)
async def get_stream(stream: str, caller: Reader) -> Response:
    return json_response(_described(await caller.streams.get(stream)))


@router.put(
    "/{stream}",
    response_model=Stream,
    responses={201: {"model": Stream}},
    openapi_extra=bodies.documented(StreamSettings, EXAMPLE),
)
async def declare_stream(stream: str, request: Request, caller: Admin) -> Response:
    """Declare a stream, or replace its settings. A variable that has data cannot be left out: mark it `retired`."""
    settings = await bodies.document(request, StreamSettings)

    def declare(transaction: StreamTransaction) -> bool:
        is_new = not transaction.revision
        apply_settings(transaction, settings, caller.key.name)
        return is_new

    is_new, state = await caller.change(check_stream_name(stream), declare, settings)
    return json_response(_described(state), 201 if is_new else 200)


@router.patch(
    "/{stream}",
    response_model=Stream,
    openapi_extra=bodies.documented(StreamChange, {"variables": [{"name": "CaO", "spec_high": 12.2}]}),
)
async def change_stream(stream: str, request: Request, caller: Admin) -> Response:
    """Change only the settings that are named. Variables are matched by name."""
    changes = (await bodies.document(request, StreamChange)).model_dump()

    def patch(transaction: StreamTransaction) -> None:
        apply_settings(transaction, patched(transaction.settings, changes), caller.key.name)

    _, state = await caller.change(stream, patch)
    return json_response(_described(state))


@router.post("/{stream}/retrain", status_code=202, response_model=Stream)
async def retrain(stream: str, caller: Writer) -> Response:
    """Train now. `training_due` turns false when the new models serve."""
    _, state = await caller.change(stream, attempts.ask_now)
    return json_response(_described(state), 202)


@router.get("/{stream}/exclusions", response_model=list[Exclusion])
async def list_exclusions(stream: str, caller: Reader) -> Response:
    return json_response(await caller.view(stream, exclusions.every))


@router.post(
    "/{stream}/exclusions",
    status_code=201,
    response_model=Exclusion,
    openapi_extra=bodies.documented(
        NewExclusion, {"from": "2026-03-01T00:00:00Z", "to": "2026-03-08T00:00:00Z", "reason": "Shutdown"}
    ),
)
async def exclude_period(stream: str, request: Request, caller: Writer) -> Response:
    """Keep a period out of the models. Its assays stay stored."""
    new = await bodies.document(request, NewExclusion)

    def exclude(transaction: StreamTransaction) -> Exclusion:
        timezone = transaction.settings.timezone
        start, end = moment(str(new.start), timezone, "from"), moment(str(new.end), timezone, "to")
        return exclusions.add(transaction, start, end, new.reason, caller.key.name)

    exclusion, _ = await caller.change(stream, exclude)
    return json_response(exclusion, 201)


@router.delete("/{stream}/exclusions/{id}", status_code=204)
async def delete_exclusion(stream: str, id: int, caller: Writer) -> None:
    await caller.change(stream, lambda transaction: exclusions.delete(transaction, id, caller.key.name))
