"""The attributes that variables offer a forecast: a view of a variable, at a lag."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from app.forecasting.history import Floats, Integers
from app.forecasting.series import carried_forward, fading

CLIP = 5.0  # no attribute counts for more than this many times its typical size
MEANS = [fading(rate, 96) for rate in (0.5, 0.15, 0.04)]


class View(IntEnum):
    """The first three are distances from a running mean."""

    FAST = 0
    MEDIUM = 1
    SLOW = 2
    LEVEL = 3
    CHANGE = 4


@dataclass(frozen=True)
class Scales:
    """Each variable's median, and the width of its middle 98%."""

    centre: Floats
    width: Floats

    def of(self, columns: Integers) -> "Scales":
        return Scales(self.centre[columns], self.width[columns])

    def standard(self, values: Floats) -> Floats:
        """Values in widths from the centre, bounded so that a wild one cannot haunt the running means."""
        return np.clip((values - self.centre) / self.width, -5, 5)


def learn_scales(values: Floats) -> Scales:
    measured = [column[~np.isnan(column)] for column in values.T]
    least, low, centre, high, most = np.transpose(
        [
            np.quantile(column, [0, 0.01, 0.5, 0.99, 1], method="nearest") if len(column) else np.zeros(5)
            for column in measured
        ]
    )
    width = np.where(high > low, high - low, most - least)
    return Scales(centre, np.where(width > 0, width, np.inf))


def views_of(standard: Floats) -> Floats:
    """The (views, slots, variables) array. A variable that has not begun, or has stopped, stands still."""
    filled = carried_forward(standard)
    begun = ~np.isnan(filled)
    first = filled[begun.argmax(axis=0), np.arange(filled.shape[1])]
    moved = np.where(begun, filled - first, 0)
    views = np.empty((len(View), *filled.shape))
    for view, weights in enumerate(MEANS):
        for column, series in enumerate(moved.T):
            views[view, :, column] = series - np.convolve(series, weights)[: len(series)]
    views[View.LEVEL] = np.where(begun, filled, 0)
    views[View.CHANGE] = np.diff(moved, axis=0, prepend=0)
    return views


def attribute_grid(columns: ArrayLike, views: list[View], lags: ArrayLike) -> Integers:
    """Every combination, as rows of (column, view, lag)."""
    return np.stack(
        np.meshgrid(np.asarray(columns), np.array(views), np.asarray(lags), indexing="ij"), axis=-1
    ).reshape(-1, 3)


def tabulate(views: Floats, rows: Integers, attributes: Integers) -> Floats:
    """The (rows, attributes) table. A negative lag is a slot after the origin."""
    column, view, lag = attributes.T
    slots, variables = views.shape[1:]
    return np.asarray(
        np.take(views, np.clip(rows[:, None] - lag, 0, slots - 1) * variables + (view * slots * variables + column))
    )


def bounded(table: Floats, sizes: Floats) -> Floats:
    return np.asarray(np.clip(table / sizes, -CLIP, CLIP))
