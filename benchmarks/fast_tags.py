"""Six oxides with 50 tags every 10 s, beside the same with one value of each tag in a slot.

    python -m benchmarks.fast_tags [--days 183] [--slot-hours 1] [--database postgres sqlite]

Half a year is 79 million values. They need about 8 GB in the folder for temporary files.
"""

import itertools
from contextlib import closing
from functools import partial

from app.service.training import attempts
from app.storage.database import Database
from app.times import DAY, SECOND, iso, now
from benchmarks.common import NAMES, in_turns, new_site, parser_for, seconds, show
from benchmarks.tagged_plant import TaggedPlant
from tests.harness import ok

STREAMS = ("fast", "slow")


def run(kind, days, slot_hours):
    # The run takes place in the running slot, which is half full of readings when it starts.
    plant = TaggedPlant(24 * days // slot_hours, now() // SECOND * SECOND, slot_hours=slot_hours)
    times, levels = itertools.count(plant.centre + 1), itertools.count(500)
    with new_site(kind) as site, closing(Database(site.url)) as database:
        loading = seconds(lambda: plant.load(site, "fast", tags_every=10 * SECOND))
        plant.load(site, "slow")
        show(f"{kind}, {days} days of 50 tags every 10 s", f"{loading:.0f} s", "to load")
        client = site.serve("--no-worker")

        def compare(what, work, runs=21):
            fast, slow = in_turns([partial(work, name) for name in STREAMS], runs)
            show(f"  {what}", f"{fast / slow:.2f}×", f"aim ≤ 1.5; {1000 * fast:.1f} ms, {1000 * slow:.1f} ms")

        def post(names, stream):
            ok(client.post(f"/streams/{stream}/assays", json=plant.body(names, next(times))))

        def train(stream):
            ok(client.post(f"/streams/{stream}/retrain"))
            attempts.train_if_due(database, stream)

        def explain(stream):
            """At a new level each time, so that no ready answer serves."""
            ok(client.get("/predict", params={"stream": stream, "explain": True, "level": next(levels) / 1000}))

        def read_cards(stream):
            period = {"from": iso(plant.centre - 48 * plant.interval), "to": iso(plant.centre + 8 * plant.interval)}
            for name, route in itertools.product(NAMES, ("assays", "forecasts", "accuracy")):
                ok(client.get(f"/streams/{stream}/{route}", params={"variable": name, **period}))

        compare("a training of all six", train, runs=3)
        # The slow stream has no assay in this slot either time, and shows how the machine's speed changed.
        before, control_before = in_turns([partial(post, plant.tags, name) for name in STREAMS], 51)
        post(NAMES, "fast")
        after, control_after = in_turns([partial(post, plant.tags, name) for name in STREAMS], 51)
        ratio, note = (
            after / control_after / (before / control_before),
            f"{1000 * after:.1f} ms, {1000 * before:.1f} ms",
        )
        show("  a POST of tags, after the slot's assay over before", f"{ratio:.2f}×", f"aim 1; {note}")
        compare("an assay's POST", partial(post, NAMES))
        compare("explain=true", explain)
        compare("the dashboard's reads for six cards", read_cards, runs=11)
        limit = {"variables": [{"name": plant.tags[-1], "max": 1000}]}
        rebuilding = seconds(lambda: ok(client.patch("/streams/fast", json=limit)))
        rate = days * DAY / (10 * SECOND) / rebuilding
        show("  one tag's slots summarised again, for a new limit", f"{rebuilding:.2f} s", f"{rate:,.0f} values/s")
        assert plant.settings.grid.slot(now()) == plant.settings.grid.slot(plant.centre), "The run outlasted its slot."


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--days", type=int, default=183, help="of history")
    parser.add_argument("--slot-hours", type=int, default=1, help="between assays")
    arguments = parser.parse_args()
    for name in arguments.database:
        run(name, arguments.days, arguments.slot_hours)
