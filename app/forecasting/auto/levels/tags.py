"""The soft sensor's attributes: each tag's mean over windows of lags. A tag is carried on where it is not yet known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.forecasting.history import Floats, Integers
from app.forecasting.series import TINY, ages, median_if_skewed

RANGE_SHARES = (0.02, 0.5, 0.98)
RANGE_DEVIATIONS = 4  # a normal variable spans so many standard deviations between the outer two
LINEAR_RANGE = 2.0  # standard deviations; beyond it a tag counts logarithmically, as an upset should not rule a fit
FURTHEST_VALUE = 6.0  # after that
MOST_PERSISTENCE = 0.9999


class Window(NamedTuple):
    lag: int  # of its newest slot, before the slot that is estimated
    width: int


def widening_windows(memory: int, resolution: int) -> list[Window]:
    """Windows that cover `memory` slots. Each is its lag over `resolution` wide, as a plant mixes old detail away."""
    windows = [Window(0, 1)]
    while (lag := windows[-1].lag + windows[-1].width) < memory:
        windows.append(Window(lag, max(1, lag // resolution)))
    return windows


@dataclass(frozen=True)
class TagAttributes:
    """For each attribute, the tag's column and the window."""

    tags: Integers
    lags: Integers
    widths: Integers

    @staticmethod
    def every(tags: Sequence[int], windows: Sequence[Window]) -> "TagAttributes":
        lags, widths = np.tile(np.array(windows, dtype=np.int64).T, len(tags))
        return TagAttributes(np.repeat(np.array(tags, dtype=np.int64), len(windows)), lags, widths)

    def take(self, chosen: Sequence[int] | Integers) -> "TagAttributes":
        return TagAttributes(self.tags[list(chosen)], self.lags[list(chosen)], self.widths[list(chosen)])

    def __add__(self, other: "TagAttributes") -> "TagAttributes":
        return TagAttributes(*map(np.append, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class TagScales:
    """What training saw of each tag."""

    log_above: Floats  # as for a skewed target; zero for a linear scale
    centre: Floats
    deviation: Floats
    memory: int  # the slots of a tag's recent mean
    persistence: Floats  # the share of its distance from that mean which lasts from one slot to the next

    def of(self, columns: Sequence[int]) -> "TagScales":
        log_above, centre, deviation, persistence = np.array(
            [self.log_above, self.centre, self.deviation, self.persistence]
        )[:, list(columns)]
        return TagScales(log_above, centre, deviation, self.memory, persistence)

    def standardise(self, values: Floats) -> Floats:
        distances = (_unskewed(values, self.log_above) - self.centre) / self.deviation
        within = distances.clip(-LINEAR_RANGE, LINEAR_RANGE)
        return np.asarray((within + np.arcsinh(distances - within)).clip(-FURTHEST_VALUE, FURTHEST_VALUE))


def learn_tag_scales(values: Floats, memory: int) -> TagScales:
    """From a (slots, tags) table in which every tag takes two values at least."""
    measured = [column[~np.isnan(column)] for column in values.T]
    log_above = np.array([median_if_skewed(column) for column in measured])
    centre, deviation = np.zeros((2, len(measured)))
    for tag, column in enumerate(measured):
        unskewed = _unskewed(column[:, None], log_above[[tag]])
        low, centre[tag], high = np.quantile(unskewed, RANGE_SHARES)
        width = (high - low) or np.ptp(unskewed)  # a tag that rarely moves takes its whole range
        deviation[tag] = width / RANGE_DEVIATIONS
    scales = TagScales(log_above, centre, deviation, memory, persistence=np.zeros(len(measured)))

    series = TagSeries(values, scales)
    distances = series.values - series.recent_means(np.arange(len(values))[:, None])
    persistence = (distances[1:] * distances[:-1]).sum(axis=0) / ((distances**2).sum(axis=0) + TINY)
    return replace(scales, persistence=persistence.clip(0, MOST_PERSISTENCE))


def _unskewed(values: Floats, log_above: Floats) -> Floats:
    skewed, result = log_above > 0, values.copy()
    result[:, skewed] = np.arcsinh(values[:, skewed] / log_above[skewed])
    return result


class TagSeries:
    """Standardised tags on the grid. A gap holds the value before it, and a tag that has not begun is at its centre."""

    def __init__(self, values: Floats, scales: TagScales) -> None:
        self._scales, self._columns = scales, np.arange(values.shape[1])
        sources = np.maximum(np.arange(len(values))[:, None] - ages(values), 0)
        self.newest_rows = sources[-1]
        self.values = np.nan_to_num(scales.standardise(values)[sources, self._columns])
        # Any window's mean is the difference of two running sums.
        self._sums = np.vstack([np.zeros_like(self.values[:1]), self.values.cumsum(axis=0)])

    def recent_means(self, rows: Integers) -> Floats:
        """Each tag's mean over the slots up to (queries, tags) `rows`."""
        starts = np.maximum(rows + 1 - self._scales.memory, 0)
        sums = self._sums[rows + 1, self._columns] - self._sums[starts, self._columns]
        return np.asarray(sums / (rows + 1 - starts))

    def table(self, rows: Integers, attributes: TagAttributes, known_until: Integers | None = None) -> Floats:
        """The (rows, attributes) table, each row reading no slot after its `known_until`."""
        known = np.minimum((rows if known_until is None else known_until)[:, None], self.newest_rows)
        ends = rows[:, None] - attributes.lags
        sums = self._sums_through(np.stack([ends, ends - attributes.widths]), attributes.tags, known)
        return np.asarray((sums[0] - sums[1]) / attributes.widths)

    def _sums_through(self, ends: Integers, tags: Integers, known: Integers) -> Floats:
        """Running sums up to `ends`, of which the part after the `known` rows is expected rather than measured.

        A tag is expected to return to its recent mean m as m + (x − m)·ρᵏ, so k slots add up to a geometric series.
        """
        measured = np.minimum(ends, known[:, tags])
        sums: Floats = self._sums.take(np.maximum(measured + 1, 0) * len(self._columns) + tags)
        sums += np.minimum(measured + 1, 0) * self.values[0, tags]  # before the first slot, as in it
        _, query, attribute = beyond = np.nonzero(ends > measured)
        if len(query):
            means = self.recent_means(known)
            distances = self.values[known, self._columns] - means
            tag, slots = tags[attribute], (ends - measured)[beyond]
            persistence = self._scales.persistence[tag]
            lasting = persistence * (1 - persistence**slots) / (1 - persistence)
            sums[beyond] += slots * means[query, tag] + lasting * distances[query, tag]
        return sums
