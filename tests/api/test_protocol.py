"""HTTP itself: offers of HTTP/2, limits, and the shortcut for ready polls."""

import gzip
import json
import re
import socket
import subprocess
import time

import pytest

from tests.harness import ADMIN_KEY, Stream, sample

BODY = json.dumps({"samples": [sample(2, CaO=11.25), sample(1, CaO=11.5)]})


def exchange(api, head, body="", piece=10_000):
    request = f"{head}\r\nHost: plant\r\nAuthorization: Bearer {ADMIN_KEY}\r\n\r\n{body}".encode()
    with socket.create_connection((api.base_url.host, api.base_url.port)) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(request), piece):
            connection.sendall(request[start : start + piece])
            time.sleep(0.002)
        return int(connection.recv(4096).split()[1])


@pytest.mark.parametrize("framing", [[], ["-H", "Transfer-Encoding: chunked"], ["-H", "Expect: 100-continue"]])
def test_a_post_that_offers_http2_keeps_its_body(api, framing):
    streams = Stream(api), Stream(api)  # the second post reuses the connection
    command = [
        "curl",
        "-sS",
        "--fail",
        "--noproxy",
        "*",
        "--http2",
        "-H",
        f"Authorization: Bearer {ADMIN_KEY}",
        *framing,
    ]
    command += ["-H", "Upgrade: h2c", "-H", "Connection: Upgrade", "-d", BODY]
    subprocess.run([*command, *(f"{api.base_url}{each.path}/assays" for each in streams)], check=True)
    assert [len(each.get("assays")) for each in streams] == [2, 2]


def test_an_offer_of_http2_may_arrive_in_pieces(api):
    stream = Stream(api)
    head = f"POST {stream.path}/assays HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: {len(BODY)}"
    assert exchange(api, head, BODY, piece=7) == 200
    assert len(stream.get("assays")) == 2


def test_an_endless_head_and_a_tunnel_are_refused(api):
    assert exchange(api, "CONNECT plant:80 HTTP/1.1") == 400
    with socket.create_connection((api.base_url.host, api.base_url.port)) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET /healthz HTTP/1.1\r\nLong: " + b"x" * 2**26)


@pytest.mark.parametrize("piece", [10_000, 2**20])
@pytest.mark.parametrize("head", ["GET /healthz HTTP/1.1\r\nLong: {}", "GET /predict?_={} HTTP/1.1"])
def test_the_limit_on_a_head_holds_however_it_arrives(api, head, piece):
    assert exchange(api, head.format("x" * 65_000), piece=piece) == 200
    assert exchange(api, head.format("x" * 66_000), piece=piece) == 431


def test_a_refusal_of_a_body_that_was_never_sent_ends_the_connection(api):
    head = "POST /streams/any/assays HTTP/1.1\r\nHost: plant\r\nExpect: 100-continue\r\nContent-Length: 500\r\n\r\n"
    with socket.create_connection((api.base_url.host, api.base_url.port), 10) as link, link.makefile("rb") as replies:
        link.sendall(head.encode())
        reply = replies.read()
    assert reply.startswith(b"HTTP/1.1 401")
    assert b"connection: close" in reply


def test_head_gives_the_headers_of_get_on_every_route(api):
    stream = Stream(api)
    for route, operations in api.get("/openapi.json").json()["paths"].items():
        if "get" in operations:
            get, head = (api.request(method, route.format(stream=stream.name)) for method in ("GET", "HEAD"))
            assert (head.status_code, head.content) == (get.status_code, b""), route
            assert head.headers["content-type"] == get.headers["content-type"]
    assert api.site.client(api.base_url, None).head("/predict").status_code == 401


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/streams/any", "GET, HEAD, PATCH, PUT"),
        ("/streams/any/assays", "DELETE, GET, HEAD, POST"),
        ("/streams/any/retrain", "POST"),
        ("/docs", "GET, HEAD"),
    ],
)
def test_a_405_names_every_method_of_the_path(api, path, allowed):
    reply = api.request("TRACE", path)
    assert (reply.status_code, reply.headers["allow"]) == (405, allowed)


def test_a_compressed_body_is_refused_as_such(api):
    url, packed = f"{Stream(api).path}/assays", gzip.compress(BODY.encode())
    reply = api.post(url, content=packed, headers={"Content-Encoding": "gzip"})
    assert (reply.status_code, reply.headers["accept-encoding"]) == (415, "identity")
    assert "compressed with gzip" in api.post(url, content=packed).json()["detail"]
    assert api.post(url, content=BODY, headers={"Content-Encoding": "utf-8"}).is_success


def test_a_body_past_the_limit_is_refused_before_it_is_read(api):
    stream = Stream(api)
    assert exchange(api, f"POST {stream.path}/assays HTTP/1.1\r\nContent-Length: {2**40}") == 413
    assert api.put(stream.path, content=(b" " * 2**20 for _ in range(3))).status_code == 413


def test_a_ready_answer_is_the_one_that_the_route_gives(api):
    stream = Stream(api)
    stream.post(sample(1, CaO=11.2))
    url = f"/predict?stream={stream.name}&horizon=2"
    routed, ready = api.get(url), api.get(url)
    assert ready.content == routed.content
    assert {**ready.headers, "date": "", "x-request-id": ""} == {**routed.headers, "date": "", "x-request-id": ""}
    assert api.get(url, headers={"X-Request-ID": "mes-7"}).headers["x-request-id"] == "mes-7"


def test_pipelined_requests_are_answered_in_order(api):
    def request(target, more=""):
        return f"GET {target} HTTP/1.1\r\nHost: plant\r\nAuthorization: Bearer {ADMIN_KEY}\r\n{more}\r\n"

    poll = f"/predict?stream={Stream(api).name}"
    api.get(poll)
    for requests, statuses in (
        (
            [request(poll, "Content-Length: 2\r\n") + "{}", request("/none"), request(poll, "Connection: close\r\n")],
            "242",
        ),
        ([request(poll), request(poll).replace("HTTP/1.1", "HTTP/1.0")], "22"),
    ):
        with socket.create_connection((api.base_url.host, api.base_url.port), timeout=30) as connection:
            connection.sendall("".join(requests).encode())
            replies = b"".join(iter(lambda connection=connection: connection.recv(2**16), b""))
        assert "".join(re.findall(r"HTTP/1.1 (\d)", replies.decode())) == statuses


@pytest.mark.parametrize(
    ("authorizations", "status"),
    [
        ([f"bearer {ADMIN_KEY}"], 200),
        ([f"Bearer  {ADMIN_KEY}"], 200),
        ([f"Token {ADMIN_KEY}"], 401),
        (["Bearer"], 401),
        ([f"Bearer {ADMIN_KEY}", "Bearer wrong"], 401),
        (["Bearer wrong", f"Bearer {ADMIN_KEY}"], 200),
    ],
)
def test_a_ready_answer_takes_the_same_keys_as_the_route(api, authorizations, status):
    url, anyone = f"/predict?stream={Stream(api).name}", api.site.client(api.base_url, None)
    headers = [("Authorization", each) for each in authorizations]
    routed = anyone.get(url, headers=headers)
    api.get(url)
    assert (routed.status_code, anyone.get(url, headers=headers).status_code) == (status, status)
