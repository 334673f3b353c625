"""Replies to `/predict`, kept as ready bytes until the stream changes or the clock changes a status.

Most polls repeat an earlier one. `api/protocol.py` answers those from here, and the route sees only the rest.
"""

from dataclasses import dataclass

from app.api.cache.keys import Headers, KeyCache
from app.api.cache.streams import StreamCache
from app.service.admin.keys import Key
from app.times import now

MOST_BYTES_KEPT = 128 * 2**20
BYTES_AN_ENTRY = 500  # roughly, besides its query and its body


@dataclass(frozen=True, slots=True)
class Answer:
    body: bytes
    etag: bytes
    holds_until: int
    stream: str | None  # None if it covers them all
    source: object  # see `Answers.source`

    def parts(self, request: Headers) -> tuple[int, list[tuple[bytes, bytes]], bytes]:
        """The reply's status, headers and body."""
        headers = [(b"etag", self.etag), (b"cache-control", b"private, no-cache")]
        if_none_match = request.get(b"if-none-match", b"")
        if self.etag in if_none_match or if_none_match == b"*":
            return 304, headers, b""
        headers += [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(self.body))]
        return 200, headers, self.body


class Answers:
    """The route's last answer to each query. Only keys that reach the same streams share one."""

    def __init__(self, keys: KeyCache, streams: StreamCache) -> None:
        self._keys, self._streams = keys, streams
        self._kept: dict[tuple[frozenset[str] | None, bytes], Answer] = {}
        self._bytes = 0

    def source(self, stream: str | None) -> object:
        """What an answer is made from: one stream's state, or a generation of them all."""
        return self._streams.generation if stream is None else self._streams.states.get(stream)

    def ready(self, request: Headers, query: bytes) -> Answer | None:
        """The answer that the route would give, if it still holds. Every scope may read, so any known key will do."""
        key = self._keys.known(request)
        answer = self._kept.get((key.streams, query)) if key else None
        holds = answer and answer.source == self.source(answer.stream) and now() < answer.holds_until
        return answer if holds else None

    def keep(self, key: Key, query: bytes, answer: Answer) -> None:
        replaced = self._kept.get((key.streams, query))
        self._bytes += len(answer.body) + (-len(replaced.body) if replaced else len(query) + BYTES_AN_ENTRY)
        if self._bytes > MOST_BYTES_KEPT:
            self._kept, self._bytes = {}, len(answer.body)
        self._kept[key.streams, query] = answer
