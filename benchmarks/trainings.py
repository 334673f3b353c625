"""Targets with different origins, a short time limit, a first model beside a large stream, and a worker's memory.

    python -m benchmarks.trainings [--variables 1000] [--days 365] [--database postgres sqlite]

It reads the worker's peak memory from /proc, and so needs Linux.
"""

import re
from contextlib import closing
from functools import partial
from pathlib import Path

from app.service.streams.transaction import changing
from app.service.training import attempts
from app.storage.database import Database
from app.times import HOUR, now
from benchmarks.common import MONTH, NAMES, in_turns, new_site, parser_for, seconds, show
from benchmarks.tagged_plant import TaggedPlant
from tests.harness import wait_for
from tests.operations.watching import events, loaded_stream

THIS_HOUR = now() // HOUR * HOUR


def different_origins(kind):
    plant = TaggedPlant(MONTH, THIS_HOUR)
    with new_site(kind) as site, closing(Database(site.url)) as database:
        plant.load(site, "apart", assays_until=range(1, len(NAMES) + 1))
        plant.load(site, "together")

        def train(name):
            with changing(database, name) as stream:
                attempts.ask_now(stream)
            attempts.train_if_due(database, name)

        apart, together = in_turns([partial(train, "apart"), partial(train, "together")], runs=2)

        plant.load(site, "hurried")
        site.start("worker", ASSAYCAST_TRAINING_TIMEOUT_SECONDS=str(together / 2))
        wait_for(lambda: len(events(site, "trained", stream="hurried")) == len(NAMES), 60 + 10 * together)
        cut_off = len(events(site, "training took too long"))
    note = f"aim 1; {apart:.1f} s, {together:.1f} s"
    show(f"{kind}, training six targets with six origins, over one origin", f"{apart / together:.2f}×", note)
    show(f"{kind}, all six get models with half their time as the limit", "yes", f"{cut_off} trainings were cut off")


def large_stream(kind, variables, days):
    with new_site(kind) as site:
        TaggedPlant(24 * days, THIS_HOUR, tags=variables - len(NAMES)).load(site, "large")
        client = site.serve(ASSAYCAST_LOG_LEVEL="debug")
        wait_for(lambda: events(site, "training", stream="large"))
        small = seconds(lambda: loaded_stream(client).trained(3600))
        wait_for(lambda: len(events(site, "trained", stream="large")) == len(NAMES), 3600, every=0.5)
        lines = events(site, "trained", stream="large")
        status = Path(f"/proc/{lines[0]['process']}/status").read_text()
    whole, peak = sum(line["seconds"] for line in lines), int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024
    note = f"{small:.1f} s, {whole:.1f} s"
    show(f"{kind}, a first model's wait, over the training of a large stream", f"{small / whole:.2f}×", note)
    show(f"{kind}, a worker's peak at {variables:,} variables, over 1 GB", f"{peak / 1e9:.2f}×", "aim < 1")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--variables", type=int, default=1000, help="of the large stream, six of them targets")
    parser.add_argument("--days", type=int, default=365, help="of its history")
    arguments = parser.parse_args()
    for name in arguments.database:
        different_origins(name)
        large_stream(name, arguments.variables, arguments.days)
