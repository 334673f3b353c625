import json
import re
import socket
import ssl
from contextlib import suppress

import httpx2
import pytest

from tests.harness import ADMIN_KEY, Stream, as_csv, certify, free_port, is_running, listens, ok, sample, wait_for
from tests.operations.watching import events, family, sql


def started(site, api_processes):
    return len(events(site, "Application startup complete.")) == api_processes


def test_processes_that_start_at_once_migrate_once_and_show_one_admin_key(site):
    servers = [site.start("serve", "--no-worker", "--port", free_port(), ASSAYCAST_ADMIN_KEY="") for _ in range(3)]
    wait_for(lambda: started(site, 3) or any(server.poll() is not None for server in servers), 120)
    assert started(site, 3), site.logs()
    assert len(events(site, "migrated the database")) == 1
    (key,) = re.findall(r"ak_[\w-]+", site.logs())
    for server in servers:
        assert ok(site.client(f"http://127.0.0.1:{server.args[-1]}", key).get("/key"))["scope"] == "admin"


@pytest.mark.parametrize(("site", "workers"), [("sqlite", 2), ("postgres", 1)], indirect=["site"])
def test_sigterm_finishes_a_request_in_flight_and_leaves_no_child(site, workers):
    client = site.serve("--workers", workers)
    wait_for(lambda: started(site, workers) and events(site, "worker started"))
    stream, processes = Stream(client), family(client.process)
    body = json.dumps({"samples": [sample(0, CaO=11.25)]}).encode()
    head = (
        f"POST {stream.path}/assays HTTP/1.1\r\nHost: plant\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
        f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", client.base_url.port), 60) as link, link.makefile("rb") as reply:
        link.sendall(head.encode())
        assert b" 100 " in reply.readline()
        client.process.terminate()
        wait_for(lambda: len(events(site, "Shutting down")) == workers)
        link.sendall(body)
        assert b"HTTP/1.1 200" in reply.read()
    assert client.process.wait(60) == 0
    wait_for(lambda: not any(map(is_running, processes)))
    assert sql(site, "SELECT value FROM assays") == [(11.25,)]
    assert "Traceback" not in site.logs()


def test_a_killed_parent_leaves_no_child_and_frees_its_port(site):
    client = site.serve("--workers", 2)
    wait_for(lambda: started(site, 2) and events(site, "worker started"))
    processes = family(client.process)
    assert len(processes) >= 4
    client.process.kill()
    wait_for(lambda: not any(map(is_running, processes)))
    assert not listens(client.base_url.port)


def test_a_port_in_use_is_named_before_anything_is_made(sqlite_site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = sqlite_site.run("serve", "--port", port, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: Cannot listen on 127.0.0.1, port {port}: Address already in use.")
    assert not list(sqlite_site.folder.iterdir())


def test_metrics_count_the_requests_of_every_api_process(sqlite_site):
    site = sqlite_site
    client = site.serve("--workers", 2, "--no-worker", ASSAYCAST_LOG_LEVEL="debug")
    client.headers["Connection"] = "close"  # so that either process may take each request
    sent = []

    def both_have_answered():
        sent.append(ok(client.get("/key")))
        return len({line["process"] for line in events(site, "request", route="/key")}) == 2

    wait_for(both_have_answered, every=0)
    wait_for(lambda: len(events(site, "request", route="/key")) == len(sent))
    counted = f'assaycast_http_requests_total{{method="GET",route="/key",status="200"}} {len(sent)}.0\n'
    for _ in range(10):
        assert counted in client.get("/metrics").text


def test_every_log_line_is_json_and_a_request_is_found_by_its_id(sqlite_site):
    client = sqlite_site.serve()
    stream = Stream(client)
    client.post(f"{stream.path}/assays", json={"samples": [sample(0, CaO=11)]}, headers={"X-Request-ID": "mes-17"})
    made_up = client.get("/streams/absent").headers["X-Request-ID"]
    client.process.terminate()
    client.process.wait(60)

    assert events(sqlite_site, "request", request_id="mes-17", status=200, stream=stream.name, method="POST")
    assert events(sqlite_site, "request", request_id=made_up, status=404, key="ASSAYCAST_ADMIN_KEY")
    for line in sqlite_site.logs().splitlines():
        assert {"time", "level", "logger", "process", "message"} <= json.loads(line).keys()


def test_a_certificate_turns_tls_on_and_a_wrong_key_is_refused(sqlite_site):
    site, port = sqlite_site, free_port()
    certificate, key = certify(site.folder, "plant")
    _, other_key = certify(site.folder, "other")
    refused = site.run("serve", "--port", port, "--tls-cert", certificate, "--tls-key", other_key, check=False)
    assert refused.stderr.startswith("Error: TLS needs a PEM certificate and its own private key")

    site.start("serve", "--no-worker", "--port", port, ASSAYCAST_TLS_CERT=str(certificate), ASSAYCAST_TLS_KEY=str(key))
    with httpx2.Client(verify=ssl.create_default_context(cafile=certificate), trust_env=False) as client:

        def ready():
            with suppress(httpx2.TransportError):
                return client.get(f"https://127.0.0.1:{port}/readyz").is_success

        wait_for(ready, 120)
        with pytest.raises(httpx2.TransportError):
            client.get(f"http://127.0.0.1:{port}/readyz")


def test_output_that_windows_would_put_in_a_code_page_keeps_every_name(sqlite_site):
    site, file = sqlite_site, sqlite_site.folder / "lab.csv"
    site.environment["PYTHONIOENCODING"] = "cp1252"
    site.key("--name", "化验室")
    assert "化验室" in site.run("keys", "list").stdout

    file.write_text(as_csv([sample(hours, 氧化钙=11 + hours * 7 % 10 / 10) for hours in range(60)]), encoding="utf-8")
    site.run("import", file, "--stream", "返料 🜂", "--create")
    site.start("worker")
    wait_for(lambda: events(site, "trained", stream="返料 🜂"))
