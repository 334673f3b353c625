"""The summaries worked out the slow way, from the stored values, one at a time."""

from collections import defaultdict
from statistics import fmean

import pytest

from app.labfiles import QUALIFIERS, QUALITIES
from app.times import FAR_FUTURE, FAR_PAST, VALID_FROM, VALID_UNTIL


def usable_values(stream, name):
    variable, newest = stream.settings.by_name[name], {}
    for _, versions in stream.values.versions([name], FAR_PAST, FAR_FUTURE):
        for time, _, *version in versions.tolist():
            newest[time] = version
    for time, (value, qualifier, quality, withdrawn) in newest.items():
        too_low, too_high = variable.min is not None and value < variable.min, variable.max and value > variable.max
        if not (withdrawn or QUALITIES[quality] == "bad" or too_low or too_high or value in variable.missing_values):
            floor = max(variable.min or 0, 0)
            yield time, (value + floor) / 2 if QUALIFIERS[qualifier] == "<" and value > floor else value


def without_wild(readings):
    if len(readings) < 6:
        return readings
    few = min(max(len(readings) // 20, 1), 4)
    low, *_, high = sorted(readings)[few:-few]
    far = max(5 * (high - low), 1.5 * abs(low), 1.5 * abs(high)) or 900
    return [reading for reading in readings if low - far <= reading <= high + far]


def slow_summaries(stream, name, excluded):
    by_slot, is_tag = defaultdict(list), stream.settings.by_name[name].role == "input"
    for time, value in usable_values(stream, name):
        if not any(start <= time < end for start, end in excluded):
            by_slot[stream.settings.grid.slot(time)].append(value)
    return {slot: fmean(without_wild(values) if is_tag else values) for slot, values in by_slot.items()}


def stored_summaries(stream, name, excluded=()):
    first, last = map(stream.settings.grid.slot, (VALID_FROM, VALID_UNTIL))
    slots, values = stream.values.slotted([name], first, last, excluded)[name]
    return list(zip(slots.tolist(), values.tolist(), strict=True))


def assert_summaries_are_true(stream):
    for name in stream.settings.by_name:
        for excluded in ([], stream.excluded):
            slow = slow_summaries(stream, name, excluded)
            stored = stored_summaries(stream, name, excluded)
            assert [slot for slot, _ in stored] == sorted(slow), f"the summaries of {name} are of other slots"
            assert dict(stored) == pytest.approx(slow, rel=1e-10), f"the summaries of {name} are wrong"
            assert stream.values.newest_slots(name, 150, excluded).tolist() == sorted(slow)[-150:]
