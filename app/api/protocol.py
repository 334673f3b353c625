"""Uvicorn's fast HTTP protocol, with two mends.

As it comes, it loses the body of a request that offers `Upgrade: h2c`, as Java's client does, and sets no limit on a
request's head.
"""

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 2**16


class Protocol(HttpToolsProtocol):
    _head_bytes = 0

    def _should_upgrade(self) -> bool:
        """Uvicorn then leaves a request with an offer alone, and `data_received` parses it again without."""
        return True

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while True:
            try:
                self.parser.feed_data(data)
                break
            except HttpParserError:
                return self.send_400_response("Invalid HTTP request.")
            except HttpParserUpgrade as stop:
                kept = [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
                if len(kept) == len(self.headers):  # CONNECT stops the parser too
                    return self.send_400_response("This is not a proxy.")
                line = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, self.scope["http_version"].encode())
                data = b"\r\n".join([line, *kept, b"", data[stop.args[0] :]])
                self.parser = HttpRequestParser(self)

        if self.scope is None or "method" in self.scope:
            self._head_bytes = 0
        elif self._head_bytes > MAX_HEAD_BYTES:
            self.send_400_response("The request's head is too long.")
        else:
            self._head_bytes += len(data)
        return None
