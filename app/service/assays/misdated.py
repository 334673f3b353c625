"""Finds values that are dated long after the rest, as by a mistyped year.

By its time alone, such a value is the first after a shutdown, and forecasts resume from it. What gives it away is the
order of arrival: the earlier run goes on. Nothing is stored of this, so it ends when that run catches up with the
value, and whenever the newest arrival is on the value's side of the gap.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from app.forecasting.grid import Ints
from app.labfiles import Series
from app.service.assays.values import Period
from app.service.assays.versions import standing
from app.service.streams.transaction import StreamTransaction
from app.storage.assays import Versions
from app.times import iso

NEWEST_VERSIONS = 64  # are looked at, for each variable
MOST_MISDATED = 24  # more values than this are a run of their own
FEWEST_BEFORE = 5  # to tell the usual gap from

# Lengths, in the variable's usual gaps.
CAUGHT_UP = 1.5
LONG_GAP = 12  # more than a lab's results overtake each other by
# A file has no order of arrival, and may well end just after a weekend. So more is asked before doubting its end.
LONG_GAP_IN_A_FILE = 100
MOST_MISDATED_IN_A_FILE = 6

FEWEST_WRITES = 3  # for a run that began after the value came; fewer may be history, loaded after the first live sample


@dataclass(frozen=True)
class End:
    """How a variable's values end."""

    newest: int  # the time of the newest that is not misdated
    misdated: Ints  # the times of those after it


def read_ends(stream: StreamTransaction, names: Sequence[str]) -> dict[str, End]:
    """For each of these variables whose newest values were not all withdrawn."""
    newest = stream.values.newest_times(names)
    ends = {name: End(newest[name], np.empty(0, np.int64)) for name in _without_gaps(stream, newest)}
    for name, versions in stream.values.newest_versions([name for name in newest if name not in ends], NEWEST_VERSIONS):
        times, arrivals = _first_arrivals(versions)
        if len(times):
            leaps = _leaps(times, stream.settings.grid.interval)
            places = (first for first, usual in leaps if _is_misdated(stream, name, times, arrivals, first, usual))
            first = next(places, len(times))
            ends[name] = End(int(times[first - 1]), times[first:])
    return ends


def newest_slots(stream: StreamTransaction, name: str, end: End | None, count: int, excluded: Sequence[Period]) -> Ints:
    """The last `count` slots with a usable value that is not misdated, or as many as there are."""
    if end is None or not len(end.misdated):
        return stream.values.newest_slots(name, count, excluded)
    slots = stream.values.newest_slots(name, count + len(end.misdated), excluded)
    return slots[slots <= stream.settings.grid.slot(end.newest)][-count:]


def doubt(times_by_variable: Mapping[str, Ints]) -> dict[str, str]:
    """The code and the words for a forecast that goes without these values. They might be a restart after all."""
    if not times_by_variable:
        return {}
    first = iso(min(int(times[0]) for times in times_by_variable.values()))
    names = ", ".join(times_by_variable)
    return {"misdated": f"Values of {names} from {first} on are dated long after the rest, and are not used."}


def in_file(series: Mapping[str, Series], interval: int) -> dict[str, Ints]:
    """The times of the values that would be misdated once this file was stored."""
    found = {}
    for name, each in series.items():
        times = each.time[-NEWEST_VERSIONS:]
        for first, usual in _leaps(times, interval):
            earlier = (other.time[: other.time.searchsorted(times[first])] for other in series.values())
            silence = times[first] - max(before[-1] for before in earlier if len(before))
            if _stand_alone(len(times) - first, int(silence), usual):
                found[name] = times[first:]
                break
    return found


def _without_gaps(stream: StreamTransaction, newest: Mapping[str, int]) -> Iterator[str]:
    """The variables whose newest slots all have a value. Most do, and their values need not be read."""
    by_slot = defaultdict(list)
    for name, time in newest.items():
        by_slot[stream.settings.grid.slot(time)].append(name)
    for last, names in by_slot.items():
        columns = stream.values.slotted(names, last - MOST_MISDATED, last)
        yield from (name for name, (slots, _) in columns.items() if len(slots) > MOST_MISDATED)


def _first_arrivals(versions: Versions) -> tuple[Ints, Ints]:
    """The time of each value that stands, and the revision that first brought it. A correction is no new arrival."""
    times = standing(versions)["time"]
    return times, versions["revision"][versions["time"].searchsorted(times)]


def _leaps(times: Ints, interval: int) -> list[tuple[int, float]]:
    """The places among the newest times that follow a gap, each with the usual gap."""
    gaps = np.diff(times)
    if len(gaps) < FEWEST_BEFORE or gaps.max() <= CAUGHT_UP * interval:
        return []
    usual = max(float(np.median(gaps)), interval)
    places = np.flatnonzero(gaps > CAUGHT_UP * usual) + 1
    return [(place, usual) for place in places.tolist() if place >= max(FEWEST_BEFORE, len(times) - MOST_MISDATED)]


def _is_misdated(stream: StreamTransaction, name: str, times: Ints, arrivals: Ints, first: int, usual: float) -> bool:
    """Whether the values from the place `first` on are."""
    time, of_the_run, of_the_rest = int(times[first]), arrivals[first - 1], arrivals[first:].max()
    if of_the_run < of_the_rest:
        return False
    if of_the_run == of_the_rest:
        silence = time - max(stream.values.newest_times([name, *stream.settings.in_use], before=time).values())
        return _stand_alone(int((arrivals[first:] == of_the_run).sum()), silence, usual)
    run_stood_at = stream.values.newest_time_as_of(name, int(arrivals[first]), before=time)
    if run_stood_at is None:
        return len(np.unique(arrivals[:first])) >= FEWEST_WRITES
    return time - run_stood_at > LONG_GAP * usual


def _stand_alone(count: int, silence: int, usual: float) -> bool:
    """Whether to doubt so many values at the end of a file, after no variable had any for the time `silence`."""
    return count <= MOST_MISDATED_IN_A_FILE and silence > LONG_GAP_IN_A_FILE * usual
