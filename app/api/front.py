"""The first thing that a request meets: it gets an ID and is counted, and a poll with a ready answer ends here."""

import logging
import re
from random import getrandbits
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.board import Board
from app.api.metrics import count_request
from app.api.predict import Answers
from app.logs import request_id
from app.service.keys import digest

log = logging.getLogger(__name__)

_SAFE_ID = re.compile(rb"[\w.:-]{1,100}")


class Front:
    def __init__(self, app: ASGIApp, board: Board, answers: Answers) -> None:
        self.app, self.board, self.answers = app, board, answers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = perf_counter()
        headers = dict(scope["headers"])
        id = headers.get(b"x-request-id")
        if id is None or not _SAFE_ID.fullmatch(id):
            id = b"%016x" % getrandbits(64)

        if scope["path"] == "/predict" and scope["method"] == "GET":
            scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
            key = self.board.keys.get(digest(secret)) if scheme.lower() == b"bearer" else None
            if key and (answer := self.answers.ready(key, scope["query_string"])):
                status, reply_headers, body = answer.parts(headers.get(b"if-none-match", b""))
                reply_headers.append((b"x-request-id", id))
                await send({"type": "http.response.start", "status": status, "headers": reply_headers})
                await send({"type": "http.response.body", "body": body})
                return count_request("GET", "/predict", status, perf_counter() - started)
        return await self._route(scope, receive, send, id, started)

    async def _route(self, scope: Scope, receive: Receive, send: Send, id: bytes, started: float) -> None:
        status = 500

        async def stamp(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", id),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        request_id.set(id.decode())
        try:
            await self.app(scope, receive, stamp)
        except Exception:  # the 500 has gone out already
            log.exception("request failed")
        seconds, route = perf_counter() - started, getattr(scope.get("route"), "path", "other")
        count_request(scope["method"], route, status, seconds)
        # Reads that succeed would drown the rest. Neither the URL nor any header is logged: a key could be in them.
        level = logging.DEBUG if scope["method"] == "GET" and status < 400 else logging.INFO
        key = scope.get("state", {}).get("key")
        facts = {"method": scope["method"], "route": route, "status": status, "ms": round(seconds * 1000, 1)}
        if key:
            facts |= {"key": key.name, "stream": scope["path_params"].get("stream")}
        log.log(level, "request", extra=facts)
