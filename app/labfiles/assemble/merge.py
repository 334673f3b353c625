"""One value for each time: repeats count once, replicates are averaged, and conflicts are left out."""

from typing import NamedTuple

import numpy as np

from app.labfiles.arrays import Indices
from app.labfiles.result import BAD, QUALIFIERS, QUALITIES, Series
from app.times import iso

_NONE = np.empty(0, np.intp)
_BOTH_SIDES = QUALIFIERS.index("<") | QUALIFIERS.index(">")


class Merged(NamedTuple):
    series: Series
    conflicts: Indices = _NONE  # positions in the input
    rivals: Indices = _NONE  # for each conflict, a position that disagrees with it
    averaged: int = 0  # times at which replicates were averaged


def merge(given: Series, sample: Indices | None = None) -> Merged:
    """Sort values that come in any order. `sample` numbers their sample IDs, with -1 for none.

    The result does not depend on the order, or on how often a value is repeated.
    """
    if len(given.time) < 2 or (given.time[1:] > given.time[:-1]).all():
        return Merged(given)
    order = np.argsort(given.time, kind="stable")
    if np.diff(given.time[order]).all():
        return Merged(take(given, order))

    if sample is None:
        sample = np.full(len(order), -1)
    order = np.lexsort((sample, given.quality, given.qualifier, given.value, given.time))
    ordered, sample = take(given, order), sample[order]
    new_time = np.r_[True, np.diff(ordered.time) != 0]
    new_value = new_time.copy()
    for part in (ordered.value, ordered.qualifier, ordered.quality):
        new_value[1:] |= part[1:] != part[:-1]
    distinct = new_value | np.r_[True, np.diff(sample) != 0]
    group, starts = np.cumsum(new_time) - 1, np.flatnonzero(new_time)

    # Values that differ are replicates only if each has an ID of its own, and no two are censored on opposite sides.
    differ = np.add.reduceat(new_value, starts) > 1
    id_count = sample.max() + 2  # with 0 for no ID
    time_and_id, uses = np.unique((group * id_count + sample + 1)[distinct], return_counts=True)
    id_shared_or_missing = (uses > 1) | (time_and_id % id_count == 0)
    not_told_apart = np.bitwise_or.reduceat(ordered.qualifier, starts) == _BOTH_SIDES
    not_told_apart[time_and_id[id_shared_or_missing] // id_count] = True
    conflict = (differ & not_told_apart)[group]

    version = np.cumsum(new_value)
    first, last = starts[group], np.r_[starts[1:] - 1, len(order) - 1][group]
    rivals = np.where(version == version[first], last, first)
    series = _average(take(ordered, np.flatnonzero(distinct & ~conflict)))
    return Merged(series, order[conflict], order[rivals[conflict]], int((differ & ~not_told_apart).sum()))


def take(series: Series, index: Indices) -> Series:
    return Series(series.time[index], series.value[index], series.qualifier[index], series.quality[index])


def describe_conflict(given: Series, one: int, other: int, other_place: str) -> str:
    def shown(index: int) -> str:
        quality = f" ({QUALITIES[given.quality[index]]})" if given.quality[index] else ""
        return f"{QUALIFIERS[given.qualifier[index]] or ''}{given.value[index]}{quality}"

    return f"{shown(one)} conflicts with {shown(other)} in {other_place}, also for {iso(int(given.time[one]))}."


def _average(ordered: Series) -> Series:
    """The mean at each time, without bad replicates if there are others. A mean with a bound in it is a bound."""
    _, starts, group = np.unique(ordered.time, return_index=True, return_inverse=True)
    all_bad = np.minimum.reduceat(ordered.quality, starts) == BAD
    used = take(ordered, np.flatnonzero((ordered.quality != BAD) | all_bad[group]))
    time, starts, counts = np.unique(used.time, return_index=True, return_counts=True)
    with np.errstate(over="ignore", invalid="ignore"):
        mean = np.add.reduceat(used.value, starts) / counts
    # Rounding or overflow must not take a mean outside its values, nor change values that are all equal.
    mean = np.fmin(np.fmax(mean, used.value[starts]), used.value[starts + counts - 1])
    return Series(time, mean, np.maximum.reduceat(used.qualifier, starts), np.maximum.reduceat(used.quality, starts))
