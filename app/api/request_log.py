"""Give each request an ID, and count and log it."""

import logging
import re
from random import getrandbits
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.metrics import count_request
from app.logs import request_id

log = logging.getLogger(__name__)

_SAFE_ID = re.compile(rb"[\w.:-]{1,100}")


def choose_request_id(headers: dict[bytes, bytes]) -> bytes:
    """The sender's own, so that its logs and ours can be matched, or else a new one."""
    given = headers.get(b"x-request-id")
    return given if given and _SAFE_ID.fullmatch(given) else b"%016x" % getrandbits(64)


def common_headers(id: bytes) -> list[tuple[bytes, bytes]]:
    """Those that every reply carries."""
    return [(b"x-request-id", id), (b"x-content-type-options", b"nosniff")]


class RequestLog:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started, id = perf_counter(), choose_request_id(dict(scope["headers"]))
        status = 500

        async def stamp(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *common_headers(id)]
            await send(message)

        request_id.set(id.decode())
        try:
            await self.app(scope, receive, stamp)
        except Exception:  # the 500 has gone out already
            log.exception("request failed")
        seconds, route = perf_counter() - started, getattr(scope.get("route"), "path", "other")
        count_request(scope["method"], route, status, seconds)
        # Reads that succeed would drown the rest. Neither the URL nor any header is logged: a key could be in them.
        level = logging.DEBUG if scope["method"] in ("GET", "HEAD") and status < 400 else logging.INFO
        key = scope.get("state", {}).get("key")
        facts = {"method": scope["method"], "route": route, "status": status, "ms": round(seconds * 1000, 1)}
        if key:
            facts |= {"key": key.name, "stream": scope["path_params"].get("stream")}
        log.log(level, "request", extra=facts)
