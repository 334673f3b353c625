"""Keys, scopes, and the API against its own description."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import ADMIN_KEY, Stream, free_port, ok, sample, simulated_samples, simulated_variables

SCOPES = [None, "read", "write", "admin"]
NEEDS = {
    "GET /healthz": None,
    "GET /readyz": None,
    "GET /predict": "read",
    "GET /metrics": "read",
    "GET /key": "read",
    "GET /streams": "read",
    "GET /streams/{stream}": "read",
    "PUT /streams/{stream}": "admin",
    "PATCH /streams/{stream}": "admin",
    "POST /streams/{stream}/retrain": "write",
    "GET /streams/{stream}/assays": "read",
    "POST /streams/{stream}/assays": "write",
    "DELETE /streams/{stream}/assays": "write",
    "GET /streams/{stream}/assays/history": "read",
    "GET /streams/{stream}/exclusions": "read",
    "POST /streams/{stream}/exclusions": "write",
    "DELETE /streams/{stream}/exclusions/{id}": "write",
    "GET /streams/{stream}/forecasts": "read",
    "GET /streams/{stream}/accuracy": "read",
    "GET /streams/{stream}/models": "read",
}


def call(client, route, stream):
    method, path = route.split()
    return client.request(method, path.format(stream=stream, id=1)).status_code


def test_every_route_needs_its_scope(api):
    paths = ok(api.get("/openapi.json"))["paths"]
    assert {f"{method.upper()} {path}" for path in paths for method in paths[path]} == NEEDS.keys()
    stream = Stream(api)
    api.get("/predict")  # a ready answer must need a key as much as a new one
    keys = [None, "wrong", *(api.site.key("--scope", scope) for scope in SCOPES[1:])]
    for key, scope in zip(keys, [None, *SCOPES], strict=True):
        client = api.site.client(api.base_url, key)
        for route, needed in NEEDS.items():
            status = call(client, route, stream.name)
            if SCOPES.index(scope) >= SCOPES.index(needed):
                assert status not in (401, 403, 500), (route, scope)
            else:
                assert status == (403 if scope else 401), (route, scope)
        if scope == "write":
            assert client.post("/streams/new/assays?create=true", content="time,a\n").status_code == 403


def test_a_key_limited_to_streams_sees_no_other(api):
    mine, other = Stream(api), Stream(api, ["secret-oxide"])
    other.post(sample(1, **{"secret-oxide": 1}))
    client = api.site.client(api.base_url, api.site.key("--scope", "admin", "--stream", mine.name))
    for route in (route for route in NEEDS if "{stream}" in route):
        assert [call(client, route, name) for name in (other.name, "undeclared")] == [403, 403], route
        assert call(client, route, mine.name) != 403
    for path in ("/predict", "/streams", "/metrics"):
        assert other.name in api.get(path).text
        assert (mine.name in client.get(path).text, other.name in client.get(path).text) == (True, False)
    for query, status in ((f"stream={other.name}", 403), ("variable=secret-oxide", 404)):
        assert (api.get(f"/predict?{query}").status_code, client.get(f"/predict?{query}").status_code) == (200, status)


def test_keys_are_stored_hashed_and_the_first_is_shown_once(site):
    server = site.serve("--no-worker", ASSAYCAST_ADMIN_KEY="")
    (key,) = re.findall(r"ak_\S+", server.process.log.read_text())
    assert ok(site.client(server.base_url, key).get("/key"))["scope"] == "admin"
    assert server.get("/key").status_code == 401
    assert "ak_" not in site.serve("--no-worker", ASSAYCAST_ADMIN_KEY="").process.log.read_text()
    site.run("backup", site.folder / "all.db")
    assert b"first-admin" in (site.folder / "all.db").read_bytes()
    assert key.encode() not in (site.folder / "all.db").read_bytes()
    assert "first-admin" in site.run("keys", "list").stdout


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
@pytest.mark.parametrize("key", ["#", " " + "#" * 19])
def test_an_admin_key_that_could_be_guessed_is_refused(site, key):
    done = site.run("serve", "--port", free_port(), check=False, ASSAYCAST_ADMIN_KEY=key)
    assert done.stderr.startswith("Error: ASSAYCAST_ADMIN_KEY: It needs at least 20 characters.")
    assert (done.returncode, "#" in done.stderr) == (1, False)


def test_the_docs_need_no_key_and_no_internet(api):
    anyone = api.site.client(api.base_url, None)
    links = re.findall(r'(?:src|href)="([^"]+)"', anyone.get("/docs").text)
    assert links
    assert all("//" not in link and anyone.get(link).is_success for link in links)


def test_no_other_origin_is_let_in_unless_it_is_set(api):
    def allowed(client, origin):
        return client.get("/predict", headers={"Origin": origin}).headers.get("access-control-allow-origin")

    assert allowed(api, "https://grafana.example") is None
    opened = api.site.serve("--no-worker", ASSAYCAST_CORS_ORIGINS="https://grafana.example, https://mes.example")
    assert [allowed(opened, "https://mes.example") for _ in range(2)] == ["https://mes.example"] * 2
    assert allowed(opened, "https://other.example") is None
    opened.process.terminate()


def test_schemathesis_finds_no_500_and_no_reply_that_breaks_the_schema(site):
    server = site.serve()
    stream = Stream(server, simulated_variables(["CaO", "SiO2"]), name="plant")
    stream.post(*simulated_samples(80, names=["CaO", "SiO2"]))
    stream.trained()
    (site.folder / "schemathesis.toml").write_text('[parameters]\n"path.stream" = "plant"\n')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{server.base_url}/openapi.json",
        "--checks",
        checks,
    ]
    command += ["-H", f"Authorization: Bearer {ADMIN_KEY}", "--phases", "examples,fuzzing", "-n", "20", "--seed", "1"]
    command += ["--suppress-health-check", "all"]
    done = subprocess.run(command, cwd=site.folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-6000:]
    assert '"level":"ERROR"' not in site.logs()
