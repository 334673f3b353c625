"""`/predict` beside MLServer and a bare route, and what does or does not slow it.

    python -m benchmarks.polling [PATH_TO_MLSERVER]

It needs `wrk`. MLServer pins old libraries, so install `mlserver mlserver-sklearn` in an environment of their own.
"""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import httpx2
import numpy as np
import psutil

from benchmarks.common import (
    MONTH,
    NAMES,
    YEAR,
    clone,
    new_site,
    polling_script,
    show,
    six_oxides,
    start_wrk,
    wrk_result,
)
from tests.harness import Stream, as_csv, free_port, ok, simulated_samples, wait_for

ROUNDS = 5

# Uvicorn with the settings of `assaycast serve`, and nothing behind it: no framework, key or metrics.
BARE = """
import sys, uvicorn
from app.cli.processes import SERVER_OPTIONS
body = open(sys.argv[2], "rb").read()
headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
async def app(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})
uvicorn.run(app, port=int(sys.argv[1]), **SERVER_OPTIONS | {"lifespan": "off", "http": "httptools"})
"""
# The service with its ready answers given as plain ASGI, in place of the shortcut in `app/api/protocol.py`.
PLAIN_ASGI = """
import sys, time, uvicorn
from app.api.metrics import count_request
from app.api.request_log import choose_request_id, common_headers
from app.cli.processes import SERVER_OPTIONS, api_process
routes = api_process()
async def app(scope, receive, send):
    if scope.get("path") == "/predict" and scope["method"] == "GET":
        started, request = time.perf_counter(), dict(scope["headers"])
        if answer := scope["state"]["answers"].ready(request, scope["query_string"]):
            status, headers, body = answer.parts(request)
            headers += common_headers(choose_request_id(request))
            await send({"type": "http.response.start", "status": status, "headers": headers})
            await send({"type": "http.response.body", "body": body})
            return count_request("GET", "/predict", status, time.perf_counter() - started)
    await routes(scope, receive, send)
uvicorn.run(app, port=int(sys.argv[1]), **SERVER_OPTIONS | {"http": "httptools"})
"""
# One kernel model on the paper's 48 attributes, for all six oxides and eight horizons at once.
EQUIVALENT_MODEL = """
import joblib, numpy
from sklearn.kernel_ridge import KernelRidge
x, y = numpy.random.default_rng(0).normal(size=(2, 120, 48))
joblib.dump(KernelRidge(kernel="rbf").fit(x, y), "model.joblib")
"""


def launch(site, command, url, **options):
    site.processes.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options))

    def answers():
        with suppress(httpx2.TransportError):
            return httpx2.get(url, trust_env=False).is_success

    wait_for(answers, 120)


def start_bare(site, body):
    port, file = free_port(), site.folder / "body.json"
    file.write_bytes(body)
    launch(site, [sys.executable, "-c", BARE, str(port), file], f"http://127.0.0.1:{port}/")
    return f"http://127.0.0.1:{port}/", None


def start_plain_asgi(site):
    """The URL to poll, and the process."""
    address = f"http://127.0.0.1:{(port := free_port())}"
    launch(site, [sys.executable, "-c", PLAIN_ASGI, str(port)], f"{address}/readyz", env=site.environment)
    return f"{address}/predict?stream=plant", site.processes[-1]


def start_mlserver(site, program):
    """In its fastest setting for one core: no pool of processes, no access log."""
    folder, port = site.folder / "mlserver", free_port()
    folder.mkdir()
    subprocess.run([program.with_name("python"), "-c", EQUIVALENT_MODEL], cwd=folder, check=True)
    ports = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port(), "metrics_port": free_port()}
    (folder / "settings.json").write_text(json.dumps(ports | {"parallel_workers": 0, "debug": False}))
    model = {"name": "oxides", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "model.joblib"}}
    (folder / "model-settings.json").write_text(json.dumps(model))
    request = json.dumps({"inputs": [{"name": "x", "shape": [1, 48], "datatype": "FP64", "data": [0.5] * 48}]})
    (folder / "infer.lua").write_text(
        f"wrk.method = 'POST'\nwrk.headers['Content-Type'] = 'application/json'\nwrk.body = '{request}'\n"
    )
    url = f"http://127.0.0.1:{port}/v2/models/oxides"
    launch(site, [program, "start", folder], f"{url}/ready", cwd=folder, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    return f"{url}/infer", folder / "infer.lua"


def rates(contenders):
    """Requests a second, the median of rounds in which the contenders take turns."""
    rounds = [
        [wrk_result(start_wrk(url, 3, script=script))[0] for url, script in contenders.values()] for _ in range(ROUNDS)
    ]
    return dict(zip(contenders, map(median, zip(*rounds, strict=True)), strict=True))


def microseconds_a_poll(*servers):
    """The CPU time of each URL's process, the median of rounds in which they take turns."""

    def one_round(url, process):
        before = sum(psutil.Process(process.pid).cpu_times()[:2])
        rate, _ = wrk_result(start_wrk(url, 3))
        return 1e6 * (sum(psutil.Process(process.pid).cpu_times()[:2]) - before) / (3 * rate)

    rounds = [[one_round(*server) for server in servers] for _ in range(ROUNDS)]
    return map(median, zip(*rounds, strict=True))


def while_busy(url, work):
    """Poll from a few connections while `work` is done over and over."""
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            work()

    thread = threading.Thread(target=repeat)
    thread.start()
    rate, slowest = wrk_result(start_wrk(url, 10, connections=4))
    stop.set()
    thread.join()
    return f"{slowest:.1f} ms", f"{rate:,.0f} requests/s"


def delay_between_processes(stream, other):
    delays = []
    for each in stream.to_come:
        revision = stream.post(each)["revision"]
        acknowledged = time.perf_counter()
        assert stream.predict()[0]["revision"] == revision
        while ok(other.get(f"/predict?stream={stream.name}&horizon=1"))[0]["revision"] < revision:
            time.sleep(0.002)
        delays.append(time.perf_counter() - acknowledged)
        time.sleep(np.random.default_rng(revision).uniform(0, 0.05))
    return 1000 * np.quantile(delays, 0.95)


def main():
    with new_site() as site, new_site() as crowded:
        client = site.serve()
        stream = six_oxides(client, "plant", MONTH, to_come=100, retrain_after=1000)
        url = f"{client.base_url}/predict?stream=plant"
        many = crowded.serve()
        six_oxides(many, "plant", 200)
        clone(crowded, "plant", 1000)
        wait_for(lambda: many.get("/streams/plant-1000").is_success)

        contenders = {
            "one": (url, None),
            "bare": start_bare(site, client.get(url).content),
            "many": (many.base_url, polling_script(crowded, "plant", 1000)),
        }
        if len(sys.argv) > 1:
            contenders["mlserver"] = start_mlserver(site, Path(sys.argv[1]))
        rate = rates(contenders)
        show("/predict, six oxides, key checked, metrics on", f"{rate['one']:,.0f} /s")
        if "mlserver" in rate:
            show("  over MLServer", f"{rate['one'] / rate['mlserver']:.1f}×", f"aim ≥ 10; {rate['mlserver']:,.0f} /s")
        show("  over a bare route", f"{rate['one'] / rate['bare']:.0%}", f"aim ≥ 70%; {rate['bare']:,.0f} /s")
        show("  over polling 1,000 streams", f"{rate['one'] / rate['many']:.2f}×", f"aim ≤ 1.2; {rate['many']:,.0f} /s")

        shortcut, plain = microseconds_a_poll((url, client.process), start_plain_asgi(site))
        note = f"aim ≥ 1.5; {shortcut:.0f} and {plain:.0f} µs"
        show("The shortcut over plain ASGI, by CPU time", f"{plain / shortcut:.2f}×", note)

        delay = delay_between_processes(stream, site.serve("--no-worker"))
        show("An assay shows on another process, p95", f"{delay:.0f} ms", "aim ≤ 100")

        year, file = six_oxides(client, "year", YEAR), as_csv(simulated_samples(10 * YEAR, names=NAMES))

        def train():
            ok(client.post(f"{year.path}/retrain"))
            year.trained()

        def upload():
            ok(
                client.post(
                    f"{Stream(client, [{'name': name, 'role': 'input'} for name in NAMES]).path}/assays", content=file
                )
            )

        show("Polling, p99, idle", *while_busy(url, lambda: time.sleep(1)))
        show("  during trainings", *while_busy(url, train))
        show("  during uploads of ten years", *while_busy(url, upload))


if __name__ == "__main__":
    main()
