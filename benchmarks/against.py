"""This checkout beside another: a POST, many streams on the hour, an import, and the longest reads.

    python -m benchmarks.against PATH [--streams 1000] [--years 10] [--database postgres sqlite]

PATH is a checkout of another release with its own .venv. Each figure is how many times as fast this one is.
"""

import signal
import uuid
from functools import partial
from pathlib import Path

from benchmarks.common import (
    MONTH,
    NAMES,
    YEAR,
    backdate_record,
    clone,
    in_turns,
    new_site,
    parser_for,
    polling_script,
    seconds,
    show,
    six_oxides,
    start_wrk,
    wrk_result,
)
from benchmarks.whole_site import POLLERS, report
from tests.harness import as_csv, kill_tree, simulated_samples

WARMING_POSTS, POSTS = 100, 60  # the first fill the record that each POST reads
ROUNDS = 2


def compare(what, pair, work, runs, aim=""):
    show_gain(what, *in_turns([partial(work, each) for each in pair], runs), aim)


def show_gain(what, ours, theirs, aim):
    show(f"  {what}", f"{theirs / ours:.2f}×", f"{aim}{1000 * ours:,.1f} ms, {1000 * theirs:,.1f} ms")


def trained_and_quiet(site):
    """A stream with a month of assays, on a server that trains no more."""
    to_come = WARMING_POSTS + POSTS + ROUNDS
    stream = six_oxides(site.serve(), "plant", MONTH, to_come, retrain_after=1000)
    kill_tree(stream.client.process)
    stream.client, stream.site = site.serve("--no-worker"), site
    return stream


def post_next(stream):
    stream.post(stream.to_come.pop(0))


def on_the_hour(streams, stream):
    script = polling_script(stream.site, "plant", streams, pause_ms=1000)
    pollers = start_wrk(stream.client.base_url, 600, POLLERS, script)
    try:
        took = seconds(lambda: report(stream.client, stream.to_come.pop(0), streams))
    finally:
        pollers.send_signal(signal.SIGINT)
    wrk_result(pollers)  # every poll was answered
    return took


def run(kind, other, streams, years):
    print(kind)
    with new_site(kind) as ours, new_site(kind, program=other / ".venv" / "bin" / "assaycast") as theirs:
        sites = ours, theirs
        pair = list(map(trained_and_quiet, sites))
        in_turns([partial(post_next, each) for each in pair], WARMING_POSTS)
        compare("a six-oxide POST with its forecasts", pair, post_next, POSTS, "aim ≥ 2; ")

        file = ours.folder / "history.csv"
        file.write_text(as_csv(simulated_samples(years * YEAR, names=NAMES)))
        compare(
            f"import of {years} years, start-up included",
            sites,
            lambda site: site.run("import", file, "--stream", uuid.uuid4().hex, "--create"),
            runs=3,
        )
        for stream in pair:
            stream.site.run("import", file, "--stream", "long", "--create")
            clone(stream.site, "plant", streams)
            backdate_record(stream.site, "plant", YEAR)
        for what, path in (
            (f"{years} years of assays as CSV", "long/assays?format=csv"),
            ("a year of record as CSV", "plant/forecasts?format=csv"),
            ("/accuracy over a year of record", "plant/accuracy"),
        ):
            compare(what, pair, lambda each, path=path: each.client.get(f"/streams/{path}").raise_for_status(), runs=3)

        for what in ("all fresh, the first time", "all fresh, an hour later"):
            show_gain(f"{streams:,} streams {what}", *(on_the_hour(streams, each) for each in pair), "aim ≥ 2; ")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--years", type=int, default=10, help="of assays, to import and to export")
    arguments = parser.parse_args()
    for name in arguments.database:
        run(name, arguments.other.resolve(), arguments.streams, arguments.years)
