"""Uvicorn's fast HTTP protocol, with one shortcut and three mends.

A poll whose answer is ready is written straight back. `benchmarks/polling.py` sets that beside the same answers given
as plain ASGI: the shortcut is worth its code only while it is at least 1.5 times as fast.

As it comes, the protocol loses the body of a request that offers `Upgrade: h2c`, as Java's client does.
It sets no limit on a request's head. And after refusing a request with `Expect: 100-continue`, it takes the next
request for the body that was never sent.
"""

from itertools import chain
from time import perf_counter
from typing import Any

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from starlette.types import Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, RequestResponseCycle

from app.api.cache.answers import Answers
from app.api.connections import WatchedProtocol
from app.api.metrics import count_request
from app.api.problems import problem
from app.api.request_log import choose_request_id, common_headers

MAX_HEAD_BYTES = 2**16


class _HeadTooLong(Exception):
    pass


class Protocol(WatchedProtocol):
    _head_bytes = 0  # held by the parser, since the last whole head or piece of a body
    _answered = False

    def on_headers_complete(self) -> None:
        self._head_bytes = len(self.url) + sum(map(len, chain.from_iterable(self.headers))) + 4 * len(self.headers)
        if self._head_bytes > MAX_HEAD_BYTES:
            raise _HeadTooLong
        self._head_bytes = 0
        self.note_progress()
        self._unset_keepalive_if_required()  # a poll earlier in the same packet will have set it
        self._answered = self._answer_poll()
        if not self._answered:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self.note_progress()
        if not self._answered:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self._answered:
            self.on_response_complete()
        else:
            super().on_message_complete()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        async def closing_if_body_unasked(scope: Scope, receive: Receive, send: Send) -> None:
            async def reply(message: Message) -> None:
                if cycle.waiting_for_100_continue:
                    cycle.keep_alive = False
                await send(message)

            await app(scope, receive, reply)

        super()._start_asgi_task(cycle, closing_if_body_unasked if cycle.waiting_for_100_continue else app)  # type: ignore[arg-type]

    def _answer_poll(self) -> bool:
        started = perf_counter()
        path, _, query = self.url.partition(b"?")
        if path != b"/predict" or self.parser.get_method() != b"GET" or self.parser.should_upgrade():
            return False
        headers = dict(self.headers)
        answers: Answers = self.app_state["answers"]
        answer = answers.ready(headers, query)
        # Replies must go out in order, no faster than they are read, and to other origins with their CORS headers.
        must_wait = self.flow.write_paused or (self.cycle and not self.cycle.response_complete)
        if answer is None or must_wait or b"origin" in headers or self.transport.is_closing():
            return False

        stays_open = self.parser.should_keep_alive() and self.parser.get_http_version() == "1.1"
        status, fields, body = answer.parts(headers)
        self._write(status, fields + common_headers(choose_request_id(headers)), body, stays_open)
        count_request("GET", "/predict", status, perf_counter() - started)
        return True

    def _write(self, status: int, fields: list[tuple[bytes, bytes]], body: bytes, stays_open: bool) -> None:
        fields += self.server_state.default_headers
        if not stays_open:
            fields.append((b"connection", b"close"))
        self.transport.write(b"%b%b\r\n\r\n%b" % (STATUS_LINE[status], b"\r\n".join(map(b": ".join, fields)), body))
        if not stays_open:
            self.transport.close()

    def _refuse_long_head(self) -> None:
        reply = problem("head-too-large", f"The URL and headers are over the limit of {MAX_HEAD_BYTES // 2**10} KiB.")
        self._write(reply.status_code, reply.raw_headers, bytes(reply.body), stays_open=False)

    def _should_upgrade(self) -> bool:
        """Uvicorn then leaves a request with an offer alone, and `data_received` parses it again without."""
        return True

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._head_bytes += len(data)
        while True:
            try:
                self.parser.feed_data(data)
                break
            except HttpParserError as error:
                if isinstance(error.__context__, _HeadTooLong):
                    return self._refuse_long_head()
                return self.send_400_response("Invalid HTTP request.")
            except HttpParserUpgrade as stop:
                kept = [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
                if len(kept) == len(self.headers):  # CONNECT stops the parser too
                    return self.send_400_response("This is not a proxy.")
                line = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, self.scope["http_version"].encode())
                data = b"\r\n".join([line, *kept, b"", data[stop.args[0] :]])
                self.parser = HttpRequestParser(self)

        if self._head_bytes > MAX_HEAD_BYTES:  # one that has not ended yet
            self._refuse_long_head()
        return None
