"""Simulated plants with an upset at a random time and of a random size, replayed as the service would meet them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from app.forecasting import forecast, train
from tests.forecasting.plants import FIRST_SLOT, history_of, wander

HISTORY, WATCHED, HORIZON, RETRAIN_AFTER = 300, 72, 4, 24


@dataclass
class Plant:
    """`truth` is what a perfect lab would report, and `feed` what the feeder really does."""

    random: np.random.Generator
    start: int  # of the upset
    feed: np.ndarray
    rest: np.ndarray  # of the assay, beside the feed's part
    idle: np.ndarray  # a tag that says nothing
    gain: float
    dead_time: int

    def __post_init__(self):
        self.reported_feed = self.reported_assays = None

    @property
    def truth(self):
        return self.rest + self.gain * np.roll(self.feed, self.dead_time)

    def later(self, length=None):
        return slice(self.start, None if length is None else self.start + length)


def draw_plant(seed):
    random = np.random.default_rng(seed)
    start = HISTORY + int(random.integers(1, RETRAIN_AFTER + 1))
    slots = start + WATCHED + HORIZON
    feed = 10 + wander(random, slots, memory=random.choice([0, 0.6, 0.9]))
    noise = random.choice([0.1, 0.4, 1]) * random.standard_normal(slots)
    drift = random.choice([0, 0.5, 1]) * wander(random, slots, memory=0.95)
    gain, dead_time = random.choice([-2, 1, 2]), int(random.integers(1, 5))
    return Plant(random, start, feed, 50 + noise + drift, wander(random, slots), gain, dead_time)


def feeder_drops(plant):
    plant.feed[plant.later(plant.random.choice([1, 5, 20, 100]))] = plant.random.choice([0, 1, 5])


def feeder_steps(plant):
    plant.feed[plant.later()] += plant.random.choice([-1, 1]) * plant.random.uniform(2, 8)


def tag_reads_wild(plant):
    plant.reported_feed = plant.feed.copy()
    plant.reported_feed[plant.later(plant.random.choice([1, 2, 6]))] = plant.random.choice([99999, -9999, 100, 30])


def tag_freezes(plant):
    plant.reported_feed = plant.feed.copy()
    plant.reported_feed[plant.later(plant.random.choice([12, 40, 100]))] = plant.feed[plant.start]


def tag_dies(plant):
    plant.reported_feed = plant.feed.copy()
    plant.reported_feed[plant.later(plant.random.choice([3, 12, 100]))] = np.nan


def historian_repeats(plant):
    copies, later = plant.random.choice([2, 4, 8]), plant.later(plant.random.choice([16, 40, 100]))
    plant.reported_assays = plant.truth
    stretch = plant.reported_assays[later]
    stretch[:] = stretch[::copies].repeat(copies)[: len(stretch)]


def unit_changes(plant):
    factor = plant.random.choice([0.001, 0.1, 10, 10_000])
    plant.rest[plant.later()] = factor * plant.truth[plant.later()] - (plant.truth - plant.rest)[plant.later()]


def target_steps(plant):
    plant.rest[plant.later()] += plant.random.choice([-1, 1]) * plant.random.choice([3, 8, 20, 1000])


def assay_reads_wild(plant):
    plant.reported_assays = plant.truth
    plant.reported_assays[plant.later(plant.random.choice([1, 2, 6]))] = plant.random.choice([-9999, 9999, 700, 120])


def shutdown_zeros(plant):
    plant.reported_assays, plant.reported_feed = plant.truth, plant.feed.copy()
    later = plant.later(plant.random.choice([3, 12, 40]))
    plant.reported_assays[later] = plant.reported_feed[later] = 0


def undisturbed(plant):
    pass


UPSETS = [
    *(feeder_drops, feeder_steps, tag_reads_wild, tag_freezes, tag_dies),
    *(historian_repeats, unit_changes, target_steps, assay_reads_wild, shutdown_zeros),
]


@dataclass
class Outcome:
    """Of the forecasts made from the upset on. `covered`, `risks` and `off_spec` are of those that were `ok`."""

    is_ok: np.ndarray
    covered: np.ndarray
    risks: np.ndarray
    off_spec: np.ndarray

    @property
    def high_risks_that_came_true(self):
        return self.off_spec[self.risks > 0.9]


@cache
def first_model(seed):
    """It is trained before any upset, so all kinds share it."""
    plant = draw_plant(seed)
    history = history_of(plant.truth, feed=plant.feed, idle=plant.idle)
    return train(history.until(FIRST_SLOT + HISTORY), "y", HORIZON, "auto")


def replay_upset(upset, seed):
    plant = draw_plant(seed)
    upset(plant)
    truth = plant.truth
    assays = truth if plant.reported_assays is None else plant.reported_assays
    feed = plant.feed if plant.reported_feed is None else plant.reported_feed
    history = history_of(assays, feed=feed, idle=plant.idle)
    low, high = np.quantile(truth[-WATCHED // 2 :], [0.2, 0.8])

    rows = []
    for origin in range(HISTORY, plant.start + WATCHED):
        known = history.until(FIRST_SLOT + origin)
        if origin == HISTORY:
            model = first_model(seed)
        elif (origin - HISTORY) % RETRAIN_AFTER == 0:
            model = train(known, "y", HORIZON, "auto")
        if origin >= plant.start:
            issued, actual = forecast(model, known), truth[origin + 1 : origin + 1 + HORIZON]
            lower, upper = issued.interval()
            is_ok, covered = np.full(HORIZON, not issued.doubts), (lower <= actual) & (actual <= upper)
            rows.append([is_ok, covered, issued.probability_outside(low, high), (actual < low) | (actual > high)])
    return np.hstack(rows)


def outcome_of(upset, plants):
    is_ok, *rest = np.hstack([replay_upset(upset, seed) for seed in plants])
    return Outcome(is_ok, *(each[is_ok == 1] for each in rest))
