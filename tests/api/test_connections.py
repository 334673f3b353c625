"""Clients that stall, and more of them than a process has files for."""

import json
import socket
import time
from contextlib import ExitStack, closing, suppress

import pytest

from app.storage.database import Database
from tests.harness import ADMIN_KEY, Site, Stream, free_port, listens, sample, wait_for
from tests.operations.watching import events

BODY = json.dumps({"samples": [sample(1, CaO=11.5)]}).encode()
KEY = f"Authorization: Bearer {ADMIN_KEY}\r\n"
UPLOAD = f"POST /streams/kiln/assays HTTP/1.1\r\nHost: plant\r\n{KEY}Content-Length: {len(BODY)}\r\n\r\n".encode()
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: plant\r\n\r\n"


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    folder = tmp_path_factory.mktemp("impatient")
    with Site(f"sqlite:///{folder}/assaycast.db", folder, ASSAYCAST_CLIENT_TIMEOUT_SECONDS="1") as site:
        Stream(site.serve("--no-worker"), name="kiln")
        yield site


def connect(site):
    return socket.create_connection(("127.0.0.1", site.clients[0].base_url.port), 10)


def read_until_closed(link):
    received = b""
    with suppress(ConnectionResetError):
        while piece := link.recv(2**20):
            received += piece
    return received


@pytest.mark.parametrize(
    "pieces",
    [
        [],
        [UPLOAD[:30]],
        [UPLOAD, BODY[:5]],
        [UPLOAD.replace(KEY.encode(), b""), BODY[:5]],
        [HEALTH, b"\r\n"],
    ],
    ids=["nothing", "half a head", "half a body", "half a refused body", "a blank line after a request"],
)
def test_a_client_that_goes_silent_is_closed_and_logged(impatient, pieces):
    logged = len(events(impatient, "closed a silent connection", client="127.0.0.1"))
    with connect(impatient) as link:
        for piece in pieces:
            link.sendall(piece)
            time.sleep(0.1)
        read_until_closed(link)
    assert len(events(impatient, "closed a silent connection", client="127.0.0.1")) == logged + 1


def test_a_client_that_never_reads_its_replies_is_closed(impatient):
    logged = len(events(impatient, "closed a silent connection"))
    with connect(impatient) as link:
        link.sendall(b"GET /dashboard/plotly.min.js HTTP/1.1\r\nHost: plant\r\n\r\n" * 10)
        wait_for(lambda: len(events(impatient, "closed a silent connection")) > logged, 20)


def test_a_slow_upload_a_slow_reply_and_a_pause_between_requests_are_waited_for(impatient):
    with connect(impatient) as link, closing(Database(impatient.url)) as database:
        link.sendall(UPLOAD)
        with database.writing():  # holds the reply up
            for start in range(0, len(BODY), 8):
                link.sendall(BODY[start : start + 8])
                time.sleep(0.2)
            time.sleep(1.5)
        wait_for(lambda: link.recv(2**16, socket.MSG_PEEK).endswith(b"}"))
        time.sleep(1.5)
        link.sendall(HEALTH.replace(b"Host", b"Connection: close\r\nHost"))
        assert read_until_closed(link).count(b"HTTP/1.1 200") == 2


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
@pytest.mark.parametrize("stall", [b"", UPLOAD], ids=["silent", "stalled uploads"])
def test_more_stalled_clients_than_there_are_files_keep_nobody_out(site, stall):
    port = free_port()
    process = site.start("serve", "--no-worker", "--port", port, open_files=300)
    wait_for(lambda: listens(port) or process.poll())
    with ExitStack() as links:
        for _ in range(400):
            links.enter_context(socket.create_connection(("127.0.0.1", port), 10)).sendall(stall)
        wait_for(lambda: events(site, "closed the quietest of too many connections"), 10)
        client = site.client(f"http://127.0.0.1:{port}")
        assert client.get("/healthz").is_success
        assert Stream(client).post(sample(1, CaO=11.5))["stored"] == 1
