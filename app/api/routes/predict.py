"""`/predict`."""

import asyncio
import hashlib
from dataclasses import replace
from typing import Annotated, Literal
from weakref import WeakKeyDictionary

from fastapi import APIRouter, Query, Request, Response

from app.api.access import Caller, Reader
from app.api.cache.answers import Answer, Answers
from app.api.responses import to_json
from app.api.routes.lists import TIME, HorizonFilter, VariableFilter, in_turns
from app.service.assays.reading import moment
from app.service.errors import refuse_field
from app.service.forecasts.current import LEVEL
from app.service.forecasts.issuing import recompute
from app.service.forecasts.predictions import ExplainedPrediction, Prediction, Question, predictions
from app.service.streams.state import StreamState
from app.times import FAR_FUTURE, now

router = APIRouter(tags=["forecasts"])

QUESTIONS_A_STREAM = 64

# Each stream's rows, and until when they hold. A change to one stream then redoes only its part of a reply.
_rows: WeakKeyDictionary[StreamState, dict[Question, tuple[bytes, int]]] = WeakKeyDictionary()
# Each stream's forecasts at the last other level that was asked for, and explained. They answer for any slots.
_recomputed: WeakKeyDictionary[StreamState, tuple[float, StreamState]] = WeakKeyDictionary()


@router.get(
    "/predict", response_model=list[Prediction | ExplainedPrediction], responses={304: {"description": "Not modified"}}
)
async def predict(
    request: Request,
    caller: Reader,
    stream: Annotated[str | None, Query(description="By default, every stream that the key reaches.")] = None,
    variable: VariableFilter = None,
    horizon: HorizonFilter = None,
    time: Annotated[str | None, Query(description=f"Only this slot: `now`, or a time. {TIME}")] = None,
    start: Annotated[
        Literal["now"] | None,
        Query(alias="from", description="The present slot and the `horizon` slots after it, however late the lab."),
    ] = None,
    level: Annotated[float, Query(gt=0, lt=1, description="The share of assays that the bounds should hold.")] = LEVEL,
    explain: Annotated[bool, Query(description="Add how much each kept variable moved the forecast.")] = False,
) -> Response:
    """The current forecasts: a row for each target and horizon. Send `If-None-Match` to get 304 until they change."""
    answers: Answers = request.state.answers
    caller.key.require("read", stream)
    states = caller.streams.reachable(caller.key) if stream is None else [await caller.streams.get(stream)]
    source = answers.source(stream)
    if variable is not None:
        states = [state for state in states if variable in state.settings.by_name]
        if not states:
            raise refuse_field("not-found", "variable", f"There is no variable “{variable}”.", "Use its declared name.")

    parts = []
    async for state in in_turns(states):
        slot: int | Literal["now"] | None = "now" if time == "now" else None
        if time is not None and slot is None:
            slot = moment(time, state.settings.timezone, "time")
        question = Question(variable, horizon, slot, level, explain, from_now=start == "now")
        parts.append(await _rows_of(caller, state, question))
    body = b"[%b]" % b",".join(rows for rows, _ in parts if rows)
    etag = b'"%b"' % hashlib.sha256(body).hexdigest()[:32].encode()
    answer = Answer(body, etag, min((until for _, until in parts), default=FAR_FUTURE), stream, source)
    answers.keep(caller.key, request.scope["query_string"], answer)

    status, headers, body = answer.parts(dict(request.headers.raw))
    response = Response(body, status)
    response.raw_headers = headers
    return response


async def _rows_of(caller: Caller, state: StreamState, question: Question) -> tuple[bytes, int]:
    """One stream's rows as JSON without the brackets, and until when they hold."""
    known = _rows.setdefault(state, {})
    if question not in known or known[question][1] <= now():
        rows, holds_until = predictions(await _as_asked(caller, state, question), question, now())
        if len(known) >= QUESTIONS_A_STREAM:
            known.clear()
        known[question] = to_json(rows)[1:-1], holds_until
    return known[question]


async def _as_asked(caller: Caller, state: StreamState, question: Question) -> StreamState:
    if question.is_stored:
        return state
    if state.database_away:  # the numbers that are known still go out
        return replace(state, forecasts={name: each.at_level(question.level) for name, each in state.forecasts.items()})
    if state not in _recomputed or _recomputed[state][0] != question.level:
        again = await asyncio.to_thread(recompute, caller.database, state.name, question.level)
        _recomputed[state] = question.level, again
    return _recomputed[state][1]
