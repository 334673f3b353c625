"""`/predict`. Its replies are kept as ready bytes until the stream changes, or the clock changes a status."""

import asyncio
import hashlib
from dataclasses import dataclass, replace
from typing import Annotated, Literal
from weakref import WeakKeyDictionary

import orjson
from fastapi import APIRouter, Query, Request, Response

from app.api import shapes
from app.api.access import Caller, Reader
from app.api.cache import Board
from app.api.lists import TIME, HorizonFilter, VariableFilter, in_turns
from app.service.admin.keys import Key, digest
from app.service.assays.reading import moment
from app.service.errors import refuse_field
from app.service.forecasts.current import LEVEL
from app.service.forecasts.issuing import at_level
from app.service.streams.state import Question, View
from app.times import FAR_FUTURE, now

router = APIRouter(tags=["forecasts"])

MOST_BYTES_KEPT = 128 * 2**20
QUESTIONS_A_STREAM = 64


@dataclass(frozen=True, slots=True)
class Answer:
    body: bytes
    etag: bytes
    holds_until: int
    stream: str | None  # None if it covers them all
    source: object  # the stream's view, or the board's generation

    def parts(self, if_none_match: bytes) -> tuple[int, list[tuple[bytes, bytes]], bytes]:
        headers = [(b"etag", self.etag), (b"cache-control", b"private, no-cache")]
        if self.etag in if_none_match or if_none_match == b"*":
            return 304, headers, b""
        headers += [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(self.body))]
        return 200, headers, self.body


class Answers:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._whole: dict[tuple[frozenset[str] | None, bytes], Answer] = {}
        self._bytes = 0
        self._rows: WeakKeyDictionary[View, dict[Question, tuple[bytes, int]]] = WeakKeyDictionary()

    def ready(self, authorization: bytes, query: bytes) -> Answer | None:
        """The last reply to this query, for keys that reach the same streams, if it still holds."""
        scheme, _, secret = authorization.partition(b" ")
        key = self._board.keys.get(digest(secret)) if scheme.lower() == b"bearer" else None
        answer = self._whole.get((key.streams, query)) if key else None
        holds = answer and answer.source == self.source(answer.stream) and now() < answer.holds_until
        return answer if holds else None

    def source(self, stream: str | None) -> object:
        board = self._board
        return board.generation if stream is None else board.views.get(stream)

    def keep(self, key: Key, query: bytes, answer: Answer) -> None:
        replaced = self._whole.get((key.streams, query))
        self._bytes += len(answer.body) - len(replaced.body) if replaced else len(answer.body) + len(query) + 500
        if self._bytes > MOST_BYTES_KEPT:
            self._whole, self._bytes = {}, len(answer.body)
        self._whole[key.streams, query] = answer

    async def rows(self, caller: Caller, view: View, question: Question) -> tuple[bytes, int]:
        """One stream's rows without the brackets, so that a change to one stream redoes only its part of a reply."""
        known = self._rows.setdefault(view, {})
        if question not in known or known[question][1] <= now():
            shown = view
            if not question.is_stored and not view.database_away:
                row, outlooks = await asyncio.to_thread(at_level, caller.database, view.row.name, question.level)
                shown = View(row, outlooks=outlooks)
            elif question.level != LEVEL:
                # Bounds at another level need the history. The numbers that are known still go out.
                absent: list[float | None] = [None] * view.settings.horizon
                bare = {name: replace(each, lower=absent, upper=absent) for name, each in view.outlooks.items()}
                shown = View(view.row, view.database_away, bare)
            rows, holds_until = shown.predict(question, now())
            if len(known) >= QUESTIONS_A_STREAM:
                known.clear()
            known[question] = orjson.dumps(rows)[1:-1], holds_until
        return known[question]


@router.get("/predict", response_model=list[shapes.Prediction], responses={304: {"description": "Not modified"}})
async def predict(
    request: Request,
    caller: Reader,
    stream: Annotated[str | None, Query(description="By default, every stream that the key reaches.")] = None,
    variable: VariableFilter = None,
    horizon: HorizonFilter = None,
    time: Annotated[str | None, Query(description=f"Only this slot: `now`, or a time. {TIME}")] = None,
    level: Annotated[float, Query(gt=0, lt=1, description="The share of assays that the bounds should hold.")] = LEVEL,
    explain: Annotated[bool, Query(description="Add how much each kept variable moved the forecast.")] = False,
) -> Response:
    """The current forecasts: a row for each target and horizon. Send `If-None-Match` to get 304 until they change."""
    answers: Answers = request.state.answers
    caller.key.require("read", stream)
    views = caller.board.reachable(caller.key) if stream is None else [await caller.board.view(stream)]
    source = answers.source(stream)
    if variable is not None:
        views = [view for view in views if variable in view.settings.by_name]
        if not views:
            raise refuse_field("not-found", "variable", f"There is no variable “{variable}”.", "Use its declared name.")

    parts = []
    async for view in in_turns(views):
        slot: int | Literal["now"] | None = "now" if time == "now" else None
        if time is not None and slot is None:
            slot = moment(time, view.settings.timezone, "time")
        parts.append(await answers.rows(caller, view, Question(variable, horizon, slot, level, explain)))
    body = b"[%b]" % b",".join(rows for rows, _ in parts if rows)
    etag = b'"%b"' % hashlib.sha256(body).hexdigest()[:32].encode()
    answer = Answer(body, etag, min((until for _, until in parts), default=FAR_FUTURE), stream, source)
    answers.keep(caller.key, request.scope["query_string"], answer)

    status, headers, body = answer.parts(request.headers.get("if-none-match", "").encode("latin-1"))
    response = Response(body, status)
    response.raw_headers = headers
    return response
