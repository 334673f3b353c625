"""Tell which of the values sent are new, and which are repeated, corrected or out of date."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from app.labfiles import Series
from app.service.assays.versions import SENT_PARTS, standing
from app.storage.assays import Versions

Mask = NDArray[np.bool_]


@dataclass
class Comparison:
    """Each value sent is new, unchanged, corrected or superseded."""

    new: int = 0
    unchanged: int = 0
    corrected: int = 0
    superseded: dict[str, Mask] = field(default_factory=dict)  # corrected, withdrawn or thinned since
    to_store: dict[str, Mask] = field(default_factory=dict)  # the new and the corrected, of variables that have any
    with_corrections: set[str] = field(default_factory=set)  # those of them that have a corrected one


def compare(
    sent: Mapping[str, Series], stored: Iterable[tuple[str, Versions]], thinned: Mapping[str, Mask], restore: bool
) -> Comparison:
    """`stored` has each variable's versions at the times sent, and `thinned` marks the values for thinned slots.

    With `restore`, nothing counts as superseded.
    """
    comparison = Comparison()
    for name, versions in stored:
        if not len(versions) and name not in thinned:
            comparison.new += len(sent[name].time)
            comparison.to_store[name] = np.ones(len(sent[name].time), dtype=bool)
            continue
        known, unchanged, seen = _match(sent[name], versions)
        superseded = (seen | thinned.get(name, False)) & ~unchanged & (not restore)
        changing = ~unchanged & ~superseded
        comparison.new += int((changing & ~known).sum())
        comparison.unchanged += int(unchanged.sum())
        comparison.corrected += int((changing & known).sum())
        comparison.superseded[name] = superseded
        if changing.any():
            comparison.to_store[name] = changing
        if (changing & known).any():
            comparison.with_corrections.add(name)
    return comparison


def _match(sent: Series, versions: Versions) -> tuple[Mask, Mask, Mask]:
    """For each value sent: whether its time has any version, whether it is the current one, and whether it ever was."""
    known, unchanged, seen = np.zeros((3, len(sent.time)), dtype=bool)
    same_time, equal = _places(sent, versions)
    known[same_time], seen[equal] = True, True
    _, equal_to_current = _places(sent, standing(versions))
    unchanged[equal_to_current] = True
    return known, unchanged, seen


def _places(sent: Series, versions: Versions) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Which values sent share their time with a version, and which are equal to one."""
    places = np.searchsorted(sent.time, versions["time"]).clip(max=len(sent.time) - 1)
    same_time = sent.time[places] == versions["time"]
    equal = same_time.copy()
    for part in SENT_PARTS:
        equal &= getattr(sent, part)[places] == versions[part]
    return places[same_time], places[equal]
