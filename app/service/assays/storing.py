"""Store the values of a file or a request, or withdraw some. `import` and POST share it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from app.labfiles import Reading, Series
from app.service.assays import flags
from app.service.assays.comparing import Comparison, Mask, compare
from app.service.assays.gridding import impossible
from app.service.assays.receipts import Flagged, Preview, Receipt, Withdrawal, make_preview, make_receipt
from app.service.assays.values import Period
from app.service.assays.versions import new_versions, standing, withdrawals
from app.service.errors import Refusal
from app.service.forecasts import estimates
from app.service.forecasts.issuing import issue, issue_after_inputs
from app.service.slots import summarising, thinning
from app.service.streams.declaring import apply_settings
from app.service.streams.settings import StreamSettings
from app.service.streams.state import StreamState
from app.service.streams.transaction import StreamTransaction, changing, viewing
from app.service.training import schedule
from app.storage.assays import Versions
from app.storage.database import Database
from app.times import iso, now


@dataclass(frozen=True)
class Load:
    stream: str
    reading: Reading
    settings: StreamSettings  # those that it was read with
    create: bool
    restore: bool = False


def store(
    database: Database, load: Load, sender: str, advance: Callable[[int], None] = lambda _: None
) -> tuple[Receipt, StreamState]:
    """Store a reading as one revision, with the forecasts that follow. `advance` hears how many values are done.

    It reads, computes and stores twice in one transaction: here for the values, and then in `issue` for the forecasts.
    """
    sent = load.reading.series
    with changing(database, load.stream, load.settings if load.create else None) as stream:
        if not stream.revision:
            apply_settings(stream, load.settings, sender)
        _require_same_reading(stream.settings, load.settings)

        thinned = thinning.in_thinned_slots(stream, sent)
        comparison = compare(sent, _read_versions_beside(stream, sent), thinned, load.restore)
        if comparison.to_store:
            stream.raise_revision(sender, "assays")
            changed = {name: _chosen(sent[name], chosen) for name, chosen in comparison.to_store.items()}
            estimates.keep(stream, {name: changed[name].time for name in stream.settings.targets if name in changed})
            _append(stream, changed, advance)
            corrected = {name: changed[name].time for name in comparison.with_corrections}
            opened_a_slot = summarising.add(stream, {name: changed[name] for name in changed if name not in corrected})
            summarising.redo(stream, corrected)
            thinning.make_way(stream, {name: changed[name] for name in changed if name in thinned})
            _schedule_and_issue(stream, changed, only_more_readings=not (opened_a_slot or corrected))

        flagged = flags.of_sent(stream, sent)
    return make_receipt(load.reading, stream.revision, comparison, flagged), stream.stored_state()


def dry_run(database: Database, load: Load) -> Preview:
    """What was understood, and what `store` would do with it."""
    sent = load.reading.series
    if load.create:
        all_new = Comparison(new=sum(len(series.time) for series in sent.values()))
        return make_preview(load.reading, make_receipt(load.reading, 0, all_new, []), load.settings)
    with viewing(database, load.stream) as stream:
        thinned = thinning.in_thinned_slots(stream, sent)
        comparison = compare(sent, _read_versions_beside(stream, sent), thinned, load.restore)
    flagged: list[Flagged] = [
        (name, "impossible", impossible(series.value, load.settings.by_name[name])) for name, series in sent.items()
    ]
    return make_preview(load.reading, make_receipt(load.reading, stream.revision, comparison, flagged), load.settings)


def withdraw(stream: StreamTransaction, time: int, variable: str | None, sender: str) -> Withdrawal:
    """Withdraw one variable's value, or the whole sample."""
    stored = dict(stream.values.versions(stream.settings.chosen(variable), time, time + 1))
    if not any(map(len, stored.values())):
        raise Refusal("not-found", f"There is no such value at {iso(time)}. Give the sample's exact time.")
    current = {name: newest for name, versions in stored.items() if len(newest := standing(versions))}
    if current:
        stream.raise_revision(sender, "withdrawal")
        stream.values.append((name, withdrawals(versions, stream.revision)) for name, versions in current.items())
        summarising.redo(stream, {name: versions["time"] for name, versions in current.items()})
        stream.schedule = schedule.ask_at_once(stream.schedule, stream.settings.targets, now())
        issue(stream)
    return Withdrawal(stream.revision, len(current))


def _require_same_reading(current: StreamSettings, read_with: StreamSettings) -> None:
    if (current.timezone, current.expected) != (read_with.timezone, read_with.expected):
        raise Refusal("conflict", "The stream's settings changed while its values were read. Try again.")


def _read_versions_beside(stream: StreamTransaction, sent: Mapping[str, Series]) -> Iterator[tuple[str, Versions]]:
    """What is stored over the period that was sent. One variable at a time, as a file may be very large."""
    by_period: dict[Period, list[str]] = defaultdict(list)
    for name, series in sent.items():
        if len(series.time):
            by_period[int(series.time[0]), int(series.time[-1]) + 1].append(name)
    for (start, end), names in by_period.items():
        first, last = map(stream.settings.grid.slot, (start, end - 1))
        if first == last and (targets := [name for name in names if name in stream.settings.targets]):
            # Their last estimates need the rest of the slot.
            stream.values.prefetch_versions(targets, *map(stream.settings.grid.start, (first, last + 1)))
        yield from stream.values.versions(names, start, end)


def _chosen(series: Series, chosen: Mask) -> Series:
    return series if chosen.all() else Series(*(part[chosen] for part in vars(series).values()))


def _append(stream: StreamTransaction, changed: Mapping[str, Series], advance: Callable[[int], None]) -> None:
    def additions(names: list[str]) -> Iterator[tuple[str, Versions]]:
        for name in names:
            yield name, new_versions(changed[name], stream.revision)
            advance(len(changed[name].time))

    # In the order of the table's index, which is the quickest to write.
    stream.values.append(additions(sorted(changed, key=stream.variable_ids.__getitem__)))


def _schedule_and_issue(stream: StreamTransaction, changed: Mapping[str, Series], only_more_readings: bool) -> None:
    settings = stream.settings
    times = {name: series.time for name, series in changed.items()}
    if of_targets := [times[name] for name in settings.targets if name in times]:
        slots = np.unique(settings.grid.slots(np.concatenate(of_targets)))
        stream.schedule = schedule.count_changes(
            stream.schedule, slots, settings.retrain_after, settings.targets, now()
        )
        issue(stream)
    else:
        issue_after_inputs(stream, min(int(each[0]) for each in times.values()), only_more_readings)
