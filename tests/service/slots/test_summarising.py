import random

import numpy as np
import pytest

from app.service.assays import storing
from app.service.forecasts import issuing
from app.service.slots import summarising
from app.service.streams import exclusions
from app.storage import assays
from app.times import DAY, HOUR, MINUTE, SECOND, now
from tests.service.plant import Plant
from tests.service.slots.twin import assert_summaries_are_true, usable_values

NAMES = ["CaO", "feed", "draught"]
START = 1_774_720_800_000  # some hours before Berlin's clocks change
GRIDS = [
    {"interval": "PT1H", "anchor": "00:00", "timezone": None},
    {"interval": "PT1M"},
    {"interval": "PT10S"},
    {"interval": "PT15M", "anchor": "00:07"},
    {"interval": "PT8H", "anchor": "06:00", "timezone": "Europe/Berlin"},
]


class Mischief:
    """Each method makes one random change."""

    def __init__(self, plant, seed):
        self.plant, self.chance, self.times = plant, random.Random(seed), [START]
        plant.post({START: dict.fromkeys(NAMES, 10)})

    def _values(self):
        odd = [99999, -9999, 0, "<9", {"value": 12, "quality": "bad"}]
        return {
            name: self.chance.choice(odd) if self.chance.random() < 0.1 else round(self.chance.gauss(10, 1), 2)
            for name in self.chance.sample(NAMES, self.chance.choice([1, 3, 3]))
        }

    def _post(self, times):
        self.plant.post({time: self._values() for time in times}, restore=self.chance.random() < 0.5)
        self.times += times

    def _some_time(self):
        return self.chance.choice(self.times) + self.chance.choice([0, 1, -7 * SECOND, 5 * MINUTE])

    def go_on(self):
        step = self.chance.choice([SECOND, 10 * SECOND, 4 * MINUTE])
        for count in self.chance.choices([1, 1, 3, 30], k=4):
            self._post([max(self.times) + step * place for place in range(1, count + 1)])

    def fill_in(self):
        self._post([self._some_time() - self.chance.choice([0, 0, 400 * DAY]) for _ in range(3)])

    def correct(self):
        self._post(self.chance.choices(self.times, k=self.chance.choice([1, 5])))

    def withdraw(self):
        with self.plant.changing() as stream:
            if stream.values.newest_times(NAMES):
                storing.withdraw(stream, self.chance.choice([max(self.times), *self.times[-20:]]), None, "test")

    def exclude(self):
        start = self._some_time()
        with self.plant.changing() as stream:
            exclusions.add(stream, start, start + self.chance.choice([1, 30 * SECOND, HOUR]), None, "test")

    def delete_exclusion(self):
        with self.plant.changing() as stream:
            if stream.exclusions:
                exclusions.delete(stream, self.chance.choice(stream.exclusions).id, "test")

    def change_grid(self):
        self.plant.patch(**self.chance.choice(GRIDS))

    def change_variable(self):
        choices = {
            "min": [None, 0, 9],
            "max": [None, 11],
            "missing_values": [[], [-9999], [0]],
            "role": ["target", "input"],
            "retired": [True, False],
        }
        field = self.chance.choice(list(choices))
        self.plant.patch(variables=[{"name": self.chance.choice(NAMES), field: self.chance.choice(choices[field])}])


@pytest.mark.parametrize("seed", range(4))
def test_the_summaries_follow_every_change(database, seed, monkeypatch):
    monkeypatch.setattr(summarising, "VERSIONS_AT_ONCE", 40)  # so that rebuilds take many stretches
    plant = Plant(database, **GRIDS[seed])
    mischief = Mischief(plant, seed)
    changes = [name for name in vars(Mischief) if not name.startswith("_")] * 5 + ["go_on"] * 5
    for change in random.Random(seed).sample(changes, len(changes)):
        getattr(mischief, change)()
        with plant.viewing() as stream:
            assert_summaries_are_true(stream)


def test_the_mean_over_a_period_is_right_whether_or_not_it_is_a_slot(database):
    plant = Plant(database)
    plant.post({START + 17 * MINUTE * step: {"CaO": step**2} for step in range(50) if not 20 < step < 30})
    starts = START + 30 * MINUTE * np.arange(-4, 34).repeat(2)
    ends = starts + np.tile([HOUR, 2 * HOUR], len(starts) // 2)
    with plant.viewing() as stream:
        values = list(usable_values(stream, "CaO"))
        means = stream.values.means_between("CaO", starts, ends)
    for start, end, mean in zip(starts, ends, means, strict=True):
        inside = [value for time, value in values if start <= time < end]
        assert mean == pytest.approx(np.mean(inside) if inside else np.nan, nan_ok=True)


@pytest.fixture
def running(database):
    """A plant whose tags have come every 10 s for a while, and the time in its running slot that they have reached."""
    moment = now() // SECOND * SECOND
    plant = Plant(database, interval="P1D", anchor=np.datetime64(moment, "ms").item().strftime("%H:%M:%S"))
    plant.post({moment - 10 * SECOND * back: {"feed": 50 + back % 3} for back in range(1, 200)})
    return plant, moment


def test_a_post_of_tags_or_of_an_assay_reads_none_of_the_tags_earlier_readings(running, monkeypatch):
    (plant, moment), read, counts = running, assays.read, []

    def counted(*given, **named):
        return [counts.append(len(each)) or each for each in read(*given, **named)]

    monkeypatch.setattr(assays, "read", counted)
    for step, values in enumerate([{"feed": 51}, {"CaO": 11, "feed": 52}, {"feed": 53}]):
        plant.post({moment + step: values})
    assert counts
    assert max(counts) <= 1


def test_more_readings_in_the_assays_slot_count_soon_and_a_first_one_or_a_correction_at_once(running, monkeypatch):
    (plant, moment), issues = running, []
    plant.post({moment: {"CaO": 11}})
    monkeypatch.setattr(issuing, "issue", issues.append)

    plant.post({moment: {"feed": 51}})
    with plant.viewing() as stream:
        assert (issues, now() < stream.issued.again_at <= now() + 30 * SECOND) == ([], True)
    plant.post({moment: {"draught": 3}})
    plant.post({moment: {"feed": 52}})
    assert len(issues) == 2
