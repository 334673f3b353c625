"""kill -9 the API, workers in mid-training and PostgreSQL under load, and audit the outcome.

    python -m benchmarks.faults [--kills 250] [--database postgres sqlite]

The databases are drilled side by side. It exits with an error if anything acknowledged is lost, doubled or half stored,
if a summary is untrue, or if anything fails to resume.
"""

import random
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, nullcontext

from benchmarks.common import parser_for
from tests.harness import Postgres, Site
from tests.operations.drill import Drill


def run(database: str, kills: int, seed: int) -> None:
    kinds = ["api", "worker", "postgres"] if database == "postgres" else ["api", "worker"]
    victims = random.Random(seed).sample((kinds * kills)[:kills], kills)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Postgres()) if database == "postgres" else nullcontext() as postgres,
        Site(postgres.new_database() if postgres else f"sqlite:///{folder}/assaycast.db", folder) as site,
    ):
        drill = Drill(site, postgres, seed)
        drill.run(victims, lambda victim, seconds: print(f"{database}, {victim}: {seconds:.1f} s", file=sys.stderr))

    acknowledged = [request for request in drill.requests if request.revision is not None]
    print(f"\n{database}: {kills} kills, and the audit passed")
    print(f"  {len(acknowledged):,} requests acknowledged, with {sum(len(r.values) for r in acknowledged):,} values")
    print(f"  {sum(request.failures > 0 for request in drill.requests):,} requests met a failure")
    print(f"  {drill.polls['answered']:,} polls answered, from {len(drill.served):,} models")
    for victim, seconds in sorted(drill.recoveries.items()):
        median, longest = statistics.median(seconds), max(seconds)
        print(f"  {victim}: killed {victims.count(victim)} times, of which {len(seconds)} timed")
        print(f"    resumed in {median:.1f} s (median), {longest:.1f} s at most", flush=True)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--kills", type=int, default=250, help="on each database")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for each in [pool.submit(run, name, arguments.kills, arguments.seed) for name in arguments.database]:
            each.result()
