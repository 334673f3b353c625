"""Every other route and command, on a small stream and a large one.

    python -m benchmarks.routes [postgres|sqlite]

The small one has a month of assays and a week of record; the large one, ten years of assays and a year of record.
"""

import sys
from functools import partial

from benchmarks.common import MONTH, NAMES, WEEK, YEAR, backdate_record, in_turns, new_site, seconds, show, six_oxides
from tests.harness import as_csv, hours_ago, iso, kill_tree, ok, simulated_samples

SHOWN = f"from={iso(hours_ago(72))}&to={iso(hours_ago(0))}"
STREAM_PAGE = [
    f"/assays?{SHOWN}",
    f"/forecasts?{SHOWN}",
    f"/accuracy?{SHOWN}",
    "/models?limit=30",
    "/models?active=true",
]
OTHER_READS = ["", "/assays", "/assays?format=csv", "/assays/history", "/forecasts", "/accuracy", "/exclusions"]


def compare(what, pair, work, runs=7):
    small, large = in_turns([partial(work, each) for each in pair], runs)
    show(what.replace(SHOWN, "3 days"), f"{large / small:.2f}×", f"{1000 * small:8.1f} ms {1000 * large:8.1f} ms")


def routes(site):
    client = site.serve()
    pair = six_oxides(client, "small", MONTH), six_oxides(client, "large", 10 * YEAR)
    backdate_record(site, "small", WEEK)
    backdate_record(site, "large", YEAR)
    kill_tree(client.process)
    show("serve, until it is ready", f"{seconds(lambda: site.serve('--no-worker', port=client.base_url.port)):.2f} s")

    for route in STREAM_PAGE + OTHER_READS:
        compare(
            f"GET {route or '/streams/…'}",
            pair,
            lambda each, route=route: client.get(each.path + route).raise_for_status(),
        )
    levels = iter(range(10, 99))
    compare("GET /predict at a new level", pair, lambda each: each.predict(level=next(levels) / 100, explain=True))
    compare("PATCH", pair, lambda each: each.patch(variables=[{"name": "CaO", "spec_high": next(levels)}]))
    compare("DELETE /assays", pair, lambda each: each.withdraw(next(levels)))

    def exclude(each):
        ok(client.post(f"{each.path}/exclusions", json={"from": iso(hours_ago(next(levels))), "to": iso(hours_ago(9))}))

    compare("POST /exclusions", pair, exclude)
    compare("POST /retrain", pair, lambda each: ok(client.post(f"{each.path}/retrain")))
    for path in ("/streams", "/metrics", "/readyz", "/docs", "/"):
        show(f"GET {path}", f"{1000 * seconds(lambda path=path: client.get(path).raise_for_status(), 7):.1f} ms")


def commands(site):
    """Start-up included."""
    backup, files = site.folder / "backup.db", [site.folder / "month.csv", site.folder / "decade.csv"]
    for arguments in (["--help"], ["keys", "create"], ["keys", "list"], ["backup", backup]):
        show(
            " ".join(map(str, arguments[:2])).replace(str(backup), ""),
            f"{seconds(lambda a=arguments: site.run(*a)):.2f} s",
        )
    restored = f"sqlite:///{site.folder}/restored.db"
    show("restore", f"{seconds(lambda: site.run('restore', backup, ASSAYCAST_DATABASE_URL=restored)):.2f} s")
    for file, hours in zip(files, (MONTH, 10 * YEAR), strict=True):
        file.write_text(as_csv(simulated_samples(hours, names=NAMES)))
    compare("import", files, lambda file: site.run("import", file, "--stream", file.stem, "--create"), runs=1)
    start = iso(hours_ago(23))
    compare("backtest of the last day", files, lambda file: site.run("backtest", file, "--start", start), runs=1)


if __name__ == "__main__":
    with new_site(*sys.argv[1:]) as new:
        routes(new)
        commands(new)
