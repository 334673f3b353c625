"""The simulated plant with many tags, loaded straight into the database since its history may be very long."""

from contextlib import closing
from datetime import timedelta

import numpy as np

from app.forecasting.simulator import FEEDS, alumina_plant
from app.labfiles import Reading, Series, UnderstoodJson
from app.service.assays import storing
from app.service.streams.settings import parse_settings
from app.storage.schema import open_database
from app.times import HOUR, iso, to_datetime
from benchmarks.common import NAMES
from tests.harness import simulated_variables


class TaggedPlant:
    """The four feeds, and more tags that wander and do not matter. Its newest slot is at the time `centre`."""

    def __init__(self, slots, centre, tags=50, targets=NAMES, slot_hours=1):
        self.slots, self.centre, self.interval = slots, centre, slot_hours * HOUR
        self.targets, self.chance = targets, np.random.default_rng(0)
        self.by_slot = alumina_plant(slots, 0)
        self.tags = [feed.name for feed in FEEDS] + [f"tag {number}" for number in range(len(FEEDS), tags)]
        for name in self.tags[len(FEEDS) :]:
            self.by_slot[name] = 100 + self.chance.normal(size=slots).cumsum() / 20 + self.chance.normal(size=slots)
        self.settings = parse_settings(
            {
                "interval": timedelta(hours=slot_hours),
                "anchor": to_datetime(centre).isoformat(timespec="seconds"),
                "variables": [*simulated_variables(targets), *({"name": name, "role": "input"} for name in self.tags)],
            }
        )

    def load(self, site, name, tags_every=None, assays_until=None):
        """Tags up to `centre`, and assays up to the slot before, or as many before as `assays_until` has for each."""
        times = self.centre - self.interval * np.arange(self.slots)[::-1]
        with closing(open_database(site.url)) as database:

            def store(values):
                series = {each: _series(*parts) for each, parts in values.items()}
                understood = UnderstoodJson(format="json", samples=0, variables={})
                reading = Reading(series, {}, [], 0, [], 0, understood)
                storing.store(database, storing.Load(name, reading, self.settings, create=True), "benchmark")

            if tags_every:
                for tag in self.tags:
                    store({tag: self._readings(tag, times, tags_every)})
            else:
                store({tag: (times, self.by_slot[tag]) for tag in self.tags})
            ends = assays_until or [1] * len(self.targets)
            store(
                {each: (times[:-end], self.by_slot[each][:-end]) for each, end in zip(self.targets, ends, strict=True)}
            )
            if database.is_postgres:
                with database.writing() as connection:
                    connection.exec_driver_sql("ANALYZE")

    def body(self, names, time):
        """A POST of values near the newest slot's."""
        values = {name: round(float(self.by_slot[name][-1] + self.chance.normal() / 50), 3) for name in names}
        return {"samples": [{"time": iso(time), "values": values}]}

    def _readings(self, tag, slot_times, every):
        """They average to each slot's value, so that the same models are trained at any rate."""
        times = (slot_times[:, None] + np.arange(-self.interval // 2, self.interval // 2, every)).ravel()
        noise = self.chance.normal(size=(self.slots, self.interval // every))
        values = (self.by_slot[tag][:, None] + noise - noise.mean(axis=1, keepdims=True)).ravel()
        return times[times <= self.centre], values[times <= self.centre]


def _series(times, values):
    measured = np.isfinite(values)
    plain = np.zeros(measured.sum(), np.int8)
    return Series(times[measured], values[measured], plain, plain)
