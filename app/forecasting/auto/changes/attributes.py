"""The attributes that variables offer a forecast: a transform of a variable, at a lag."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import product, starmap
from typing import NamedTuple

import numpy as np

from app.forecasting.history import Floats, History, Integers
from app.forecasting.series import FAST_RATE, MEDIUM_RATE, SLOW_RATE, carried_forward, exponential_weights

MEAN_SLOTS = 96  # the slow mean has under 2% of its weight beyond them
TAIL_SHARE = 0.01  # of a variable's values, at each end, are left out of its width
FURTHEST_VALUE = 5  # widths from the median, so that a wild value cannot haunt the running means


class Transform(IntEnum):
    FROM_FAST_MEAN = 0  # the distance from a running mean
    FROM_MEDIUM_MEAN = 1
    FROM_SLOW_MEAN = 2
    LEVEL = 3
    CHANGE = 4  # since the slot before


MEAN_WEIGHTS = {
    Transform.FROM_FAST_MEAN: exponential_weights(FAST_RATE, MEAN_SLOTS),
    Transform.FROM_MEDIUM_MEAN: exponential_weights(MEDIUM_RATE, MEAN_SLOTS),
    Transform.FROM_SLOW_MEAN: exponential_weights(SLOW_RATE, MEAN_SLOTS),
}


class Attribute(NamedTuple):
    variable: str
    transform: Transform
    lag: int  # slots before the origin


def combinations(variables: Iterable[str], transforms: Iterable[Transform], lags: Iterable[int]) -> list[Attribute]:
    return list(starmap(Attribute, product(variables, transforms, lags)))


@dataclass(frozen=True)
class Scales:
    """Each variable's median, and the width of its range without the tails."""

    centre: Floats
    width: Floats

    def of(self, columns: list[int]) -> "Scales":
        return Scales(self.centre[columns], self.width[columns])

    def standardise(self, values: Floats) -> Floats:
        return np.clip((values - self.centre) / self.width, -FURTHEST_VALUE, FURTHEST_VALUE)


def learn_scales(history: History) -> Scales:
    """A variable that rarely moves takes its whole range as its width. One that never does scales to zero."""
    shares = [0, TAIL_SHARE, 0.5, 1 - TAIL_SHARE, 1]
    measured = [column[~np.isnan(column)] for column in history.values.T]
    least, low, centre, high, most = np.transpose(
        [np.quantile(column, shares, method="nearest") if len(column) else np.zeros(len(shares)) for column in measured]
    )
    width = np.where(high > low, high - low, most - least)
    return Scales(centre, np.where(width > 0, width, np.inf))


@dataclass(frozen=True)
class AttributeSeries:
    """Every transform of every variable of a history, in each slot."""

    history: History
    values: Floats  # (transforms, slots, variables)

    @staticmethod
    def of(history: History, scales: Scales) -> "AttributeSeries":
        """A variable that has not begun, or has stopped, stands still."""
        filled = carried_forward(scales.standardise(history.values))
        begun = ~np.isnan(filled)
        first = filled[begun.argmax(axis=0), np.arange(filled.shape[1])]
        moved = np.where(begun, filled - first, 0)
        values = np.empty((len(Transform), *filled.shape))
        for transform, weights in MEAN_WEIGHTS.items():
            for column, series in enumerate(moved.T):
                values[transform, :, column] = series - np.convolve(series, weights)[: len(series)]
        values[Transform.LEVEL] = np.where(begun, filled, 0)
        values[Transform.CHANGE] = np.diff(moved, axis=0, prepend=0)
        return AttributeSeries(history, values)

    def table(self, rows: Integers, attributes: Sequence[Attribute]) -> Floats:
        """The (rows, attributes) table. A lag that reaches before the first slot reads that slot."""
        _, slots, variables = self.values.shape
        columns = {name: column for column, name in enumerate(self.history.names)}
        # One index into the flat array is read several times faster than three.
        starts = [transform * slots * variables + columns[variable] for variable, transform, _ in attributes]
        lags = np.array([attribute.lag for attribute in attributes], dtype=np.int64)
        index = np.maximum(rows[:, None] - lags, 0) * variables + np.array(starts, dtype=np.int64)
        return np.asarray(self.values.take(index))
