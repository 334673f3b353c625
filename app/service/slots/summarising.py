"""Keep the summaries true to the values. Each change of values, settings or exclusions calls one of these functions.

A summary is of all the usable values in its slot. Exclusions are applied when it is read, since scores ignore them.
Only a slot that an exclusion cuts through needs a second summary, of the values that are left.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from app.forecasting.grid import Ints
from app.forecasting.history import Floats
from app.labfiles import Series
from app.service.assays import gridding
from app.service.assays.values import Period, within
from app.service.assays.versions import as_series, standing
from app.service.slots.tally import Tally
from app.service.streams.settings import StreamSettings
from app.service.streams.transaction import StreamTransaction, changing
from app.storage import blocks, streams
from app.storage.assays import Versions
from app.storage.blocks import SLOTS_A_BLOCK, SUMMARY, Block, Key
from app.storage.database import Database
from app.times import VALID_FROM, VALID_UNTIL

VERSIONS_AT_ONCE = 500_000


def add(stream: StreamTransaction, new: Mapping[str, Series]) -> bool:
    """After values were stored at times that had none. Those that follow on from the last need no others read.

    Returns whether any slot may have got its first summary.
    """
    opened_a_slot = False
    by_period: dict[Period, list[str]] = defaultdict(list)
    for name, series in new.items():
        by_period[int(series.time[0]), int(series.time[-1])].append(name)

    for period, names in by_period.items():
        first, last = map(stream.settings.grid.slot, period)
        stored = _read(stream, names, first, last)
        is_one_whole_slot = first == last and first not in cut_slots(stream)
        changed, to_redo = {}, []
        for name in names:
            times, values = gridding.usable(new[name], stream.settings.by_name[name])
            if not len(times):
                continue
            had_summary = any(_has_any(block, first, last) for block in stored[name].values())
            opened_a_slot |= first < last or not had_summary
            if is_one_whole_slot and (block := _with_readings(stream, name, stored[name], first, values)):
                changed[stream.variable_ids[name], first // SLOTS_A_BLOCK] = block
            elif not had_summary:
                changed |= _with_slots(stream, name, stored[name], first, last, times, values)
            else:
                to_redo.append(name)
        stream.values.write_blocks(changed)
        _redo_slots(stream, to_redo, first, last)
    return opened_a_slot


def redo(stream: StreamTransaction, times: Mapping[str, Ints]) -> None:
    """After any change to each variable's values at these sorted times."""
    by_slots: dict[tuple[int, int], list[str]] = defaultdict(list)
    for name, each in times.items():
        by_slots[stream.settings.grid.slot(each[0]), stream.settings.grid.slot(each[-1])].append(name)
    for (first, last), names in by_slots.items():
        _redo_slots(stream, names, first, last)


def follow_exclusion(stream: StreamTransaction, start: int, end: int) -> None:
    """After this period became excluded, or ceased to be."""
    first, last = stream.settings.grid.slot(start), stream.settings.grid.slot(end - 1)
    for slot in {first, last, *(slot for slot in cut_slots(stream) if first <= slot <= last)}:
        _redo_slots(stream, list(stream.settings.by_name), slot, slot)


def follow_settings(stream: StreamTransaction, old: StreamSettings) -> None:
    new = stream.settings
    _rebuild(stream, [name for name in new.by_name if name in old.by_name and _basis(old, name) != _basis(new, name)])


def build_missing(database: Database) -> None:
    """For the streams of an older release's database or backup. One that is cut short is begun again the next time."""
    with database.reading() as connection:
        names = streams.not_summarised(connection)
    for name in names:
        with changing(database, name) as stream:
            if streams.note_summarised(stream.connection, stream.id):  # unless another process was first
                _rebuild(stream, list(stream.settings.by_name))


def cut_slots(stream: StreamTransaction) -> list[int]:
    """Those in which an exclusion begins or ends."""
    edges = [time for start, end in stream.excluded for time in (start, end - 1)]
    return stream.settings.grid.slots(edges).tolist() if edges else []


def _basis(settings: StreamSettings, name: str) -> object:
    """All the settings that a variable's summaries depend on."""
    variable = settings.by_name[name]
    return settings.grid, variable.role, variable.min, variable.max, variable.missing_values


def _rebuild(stream: StreamTransaction, names: Sequence[str]) -> None:
    if names:
        blocks.drop_all(stream.connection, [stream.variable_ids[name] for name in names])
        _redo_slots(stream, names, stream.settings.grid.slot(VALID_FROM), stream.settings.grid.slot(VALID_UNTIL))


def _redo_slots(stream: StreamTransaction, names: Sequence[str], first: int, last: int) -> None:
    """Summarise the slots from `first` to `last` again, from the stored values."""
    for name, start, until, versions in _stretches(stream, names, first, last, VERSIONS_AT_ONCE):
        times, values = gridding.usable(as_series(standing(versions)), stream.settings.by_name[name])
        stored = _read(stream, [name], start, until)[name]
        stream.values.write_blocks(_with_slots(stream, name, stored, start, until, times, values))


def _stretches(
    stream: StreamTransaction, names: Sequence[str], first: int, last: int, limit: int
) -> Iterator[tuple[str, int, int, Versions]]:
    """Each variable's versions in stretches of whole slots, with the first and last slot of each."""
    grid = stream.settings.grid
    for name, versions in stream.values.versions(names, grid.start(first), grid.start(last + 1), limit):
        start, most = first, limit
        while len(versions) == most:
            unfinished = grid.slot(versions["time"][-1])
            whole = versions[versions["time"] < grid.start(unfinished)]
            yield name, start, unfinished - 1, whole
            start, most = unfinished, most if len(whole) else 2 * most
            ((_, versions),) = stream.values.versions([name], grid.start(start), grid.start(last + 1), most)
        yield name, start, last, versions


def _read(stream: StreamTransaction, names: Sequence[str], first: int, last: int) -> dict[str, dict[int, Block]]:
    """Each variable's blocks that hold these slots, by number."""
    return stream.values.read_blocks(names, first // SLOTS_A_BLOCK, last // SLOTS_A_BLOCK)


def _has_any(block: Block, first: int, last: int) -> bool:
    start, end = np.frombuffer(block.summaries, SUMMARY)["slot"].searchsorted([first, last + 1])
    return bool(start < end)


def _with_readings(
    stream: StreamTransaction, name: str, stored: Mapping[int, Block], slot: int, readings: Floats
) -> Block | None:
    """The block with more readings in its last slot or a later one. None if that takes the slot's earlier readings."""
    block = stored.get(slot // SLOTS_A_BLOCK, Block())
    last = np.frombuffer(block.summaries, SUMMARY)["slot"][-1] if block.summaries else None
    if last is None or slot > last:
        before, tally = block.summaries, Tally()
    elif slot == last and block.tally:
        before, tally = block.summaries[: -SUMMARY.itemsize], Tally.from_bytes(block.tally)
    else:
        return None
    tally = tally.with_readings(readings.tolist())
    summary = np.array((slot, tally.mean(gridding.is_tag(stream.settings.by_name[name]))), SUMMARY)
    return Block(before + summary.tobytes(), block.cut, tally.to_bytes())


def _with_slots(
    stream: StreamTransaction,
    name: str,
    stored: Mapping[int, Block],
    first: int,
    last: int,
    times: Ints,
    values: Floats,
) -> dict[Key, Block]:
    """The blocks that change when these are all the usable values in the slots from `first` to `last`."""
    grid, variable = stream.settings.grid, stream.settings.by_name[name]
    slots = grid.slots(times)
    left = np.flatnonzero(np.isin(slots, cut_slots(stream)))
    left = left[~within(times[left], stream.excluded)]
    summaries = _by_block(gridding.summaries(slots, values, variable))
    cut = _by_block(gridding.summaries(slots[left], values[left], variable))

    changed = {}
    for number in stored.keys() | summaries.keys():
        old = stored.get(number, Block())
        spliced = _spliced(old.summaries, first, last, summaries.get(number, b""))
        newest = np.frombuffer(spliced, SUMMARY)["slot"][-1] if spliced else first
        tally = old.tally if newest > last else None
        if len(slots) and newest == slots[-1]:
            tally = Tally().with_readings(values[slots == newest].tolist()).to_bytes()
        block = Block(spliced, _spliced(old.cut, first, last, cut.get(number, b"")), tally)
        changed[stream.variable_ids[name], number] = block
    return changed


def _by_block(slotted: gridding.Slotted) -> dict[int, bytes]:
    packed: NDArray[np.void] = np.empty(len(slotted[0]), SUMMARY)
    packed["slot"], packed["value"] = slotted
    numbers, firsts = np.unique(slotted[0] // SLOTS_A_BLOCK, return_index=True)
    return {number: part.tobytes() for number, part in zip(numbers.tolist(), np.split(packed, firsts)[1:], strict=True)}


def _spliced(packed: bytes, first: int, last: int, new: bytes) -> bytes:
    """Packed summaries, with `new` in place of those from the slot `first` to `last`."""
    if not packed:
        return new
    start, end = np.frombuffer(packed, SUMMARY)["slot"].searchsorted([first, last + 1]) * SUMMARY.itemsize
    return packed[:start] + new + packed[end:]
