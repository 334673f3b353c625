"""One API process under 100 streams of 50 tags every 10 s, with trainings running and 200 pollers.

    python -m benchmarks.live_site [--minutes 15] [--streams 100] [--database postgres sqlite]

However short the run, each stream gets one assay of six oxides in it, and all slots end near its middle. The
worker is never without a training. A POST's lag is from when it was due until it was acknowledged.
"""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from app.times import HOUR, MINUTE, SECOND, now
from benchmarks.common import (
    MONTH,
    NAMES,
    clone,
    megabytes,
    new_site,
    parser_for,
    polling_script,
    show,
    start_wrk,
    wrk_result,
)
from benchmarks.tagged_plant import TaggedPlant
from tests.harness import kill_tree, ok, wait_for
from tests.operations.watching import events

PERIOD, POLLERS = 10 * SECOND, 200
GETTING_READY = 30 * SECOND  # roughly, on a quiet machine


def run(kind, minutes, streams):
    rounds = round(minutes * 60 * SECOND / PERIOD)
    with new_site(kind) as site:
        slot_ends = now() // SECOND * SECOND + GETTING_READY + min(rounds * PERIOD // 2, 10 * MINUTE)
        plant = TaggedPlant(MONTH, centre=slot_ends - HOUR // 2)
        plant.load(site, "plant")
        client = site.serve()
        wait_for(lambda: not ok(client.get("/streams/plant"))["training_due"], 600)
        kill_tree(client.process)
        clone(site, "plant", streams)
        client = site.serve()
        start = now() + SECOND

        def send(number):
            """The lag of each of one stream's POSTs. Streams are spread evenly over the period."""
            path, lags = f"/streams/plant-{number + 1}", []
            ok(client.post(f"{path}/retrain"))
            for step in range(rounds):
                due = start + step * PERIOD + number * PERIOD // streams
                time.sleep(max(due - now(), 0) / SECOND)
                ok(client.post(f"{path}/assays", json=plant.body(plant.tags, due)))
                if step == number % rounds:
                    ok(client.post(f"{path}/assays", json=plant.body(NAMES, due)))
                    ok(client.post(f"{path}/retrain"))
                lags.append((now() - due) / SECOND)
            return lags

        server, trained = psutil.Process(client.process.pid), len(events(site, "trained"))
        server.cpu_percent()
        pollers = start_wrk(client.base_url, 86_400, POLLERS, polling_script(site, "plant", streams, pause_ms=1000))
        try:
            with ThreadPoolExecutor(streams) as senders:
                lags = np.array(list(senders.map(send, range(streams))))
        finally:
            pollers.send_signal(signal.SIGINT)
        busy, trained = server.cpu_percent(), len(events(site, "trained")) - trained

        print(f"{kind}, {streams} streams for {minutes:g} minutes")
        if not start < slot_ends < start + rounds * PERIOD:
            print("  The end of the slot missed the run, so the load was lighter. Run it for longer.")
        note = f"aim < 1; median {np.median(lags):.3f} s, p99 {np.quantile(lags, 0.99):.2f} s"
        show("  the longest lag, over the 10 s between POSTs", f"{lags.max() * SECOND / PERIOD:.2f}×", note)
        show(
            "  the median lag in the last round, over the first",
            f"{np.median(lags[:, -1]) / np.median(lags[:, 0]):.2f}×",
        )
        show("  the API process's share of a core", f"{busy:.0f}%", f"{megabytes(client.process):.0f} MB")
        show("  polls, p99", f"{wrk_result(pollers)[1]:.0f} ms", f"{trained} models trained meanwhile")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--streams", type=int, default=100)
    arguments = parser.parse_args()
    for name in arguments.database:
        run(name, arguments.minutes, arguments.streams)
