"""Record assays: tell what is new from what is repeated, corrected or out of date, and append it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.labfiles import Reading, Series
from app.service.assays import flags
from app.service.assays.gridding import impossible
from app.service.errors import Refusal
from app.service.forecasts import current as outlook
from app.service.forecasts.issuing import issue
from app.service.streams.transaction import Ledger, current, newest_versions
from app.service.training import schedule
from app.storage.assays import VERSION, Versions
from app.times import iso, now

MOST_LISTED = 1000
Mask = NDArray[np.bool_]


@dataclass
class Receipt:
    """What became of the values. Each is stored, unchanged, corrected, superseded or rejected."""

    revision: int
    stored: int = 0
    unchanged: int = 0
    corrected: int = 0
    flagged: list[dict[str, str]] = field(default_factory=list)
    flagged_count: int = 0
    not_measured: int = 0
    ignored: list[str] = field(default_factory=list)
    rejected: list[dict[str, Any]] = field(default_factory=list)
    rejected_count: int = 0

    def flag(self, name: str, times: NDArray[np.int64], code: str) -> None:
        self.flagged_count += len(times)
        room = MOST_LISTED - len(self.flagged)
        self.flagged += [{"time": iso(time), "variable": name, "code": code} for time in times[:room].tolist()]


def record(
    ledger: Ledger,
    reading: Reading,
    sender: str,
    restore: bool = False,
    advance: Callable[[int], None] = lambda _: None,
) -> Receipt:
    """Store a reading as one revision, and issue the forecasts that follow from it."""
    receipt, changes = compare(ledger, reading, restore)
    if changes:
        ledger.raise_revision(sender, "assays")
        receipt.revision = ledger.row.revision
        _append(ledger, reading, changes, advance)
        changed = {name: reading.series[name].time[chosen] for name, chosen in changes.items()}
        of_targets = [changed[name] for name in ledger.settings.targets if name in changed]
        if of_targets:
            schedule.count_changes(ledger, np.unique(ledger.settings.grid.slots(np.concatenate(of_targets))))
        if of_targets or not _wait_for_end_of_slot(ledger, min(int(times[0]) for times in changed.values())):
            issue(ledger)
    for name, series in reading.series.items():
        for code, flagged in flags.of_values(ledger, name, series).items():
            receipt.flag(name, series.time[flagged], code)
    return receipt


def preview(ledger: Ledger | None, reading: Reading, restore: bool = False) -> dict[str, Any]:
    """What was understood, and what `record` would do with it. Without a ledger, the stream is still to be made."""
    if ledger is None:
        receipt = _receipt(0, reading)
        receipt.stored = sum(len(series.time) for series in reading.series.values())
    else:
        receipt, _ = compare(ledger, reading, restore)
        for name, series in reading.series.items():
            receipt.flag(name, series.time[impossible(series.value, ledger.settings.by_name[name])], "impossible")
    variables = [
        {
            "name": name,
            "unit": reading.units.get(name),
            "count": len(series.time),
            "first": iso(int(series.time[0])),
            "last": iso(int(series.time[-1])),
            "min": float(series.value.min()),
            "max": float(series.value.max()),
        }
        for name, series in reading.series.items()
        if len(series.time)
    ]
    return asdict(receipt) | {"dry_run": True, "understood": reading.understood, "variables": variables}


def compare(ledger: Ledger, reading: Reading, restore: bool) -> tuple[Receipt, dict[str, Mask]]:
    """Count the values against what is stored, and mark those of each variable that would change it."""
    receipt, changes = _receipt(ledger.row.revision, reading), {}
    sent = {name: series for name, series in reading.series.items() if len(series.time)}
    start = min((int(series.time[0]) for series in sent.values()), default=0)
    end = max((int(series.time[-1]) + 1 for series in sent.values()), default=0)
    for name, versions in ledger.read(list(sent), start, end):
        known, unchanged, seen = _match(sent[name], versions)
        superseded = seen & ~unchanged & (not restore)
        changing = ~unchanged & ~superseded
        receipt.stored += int((~known).sum())
        receipt.unchanged += int(unchanged.sum())
        receipt.corrected += int((changing & known).sum())
        receipt.flag(name, sent[name].time[superseded], "superseded")
        if changing.any():
            changes[name] = changing
    return receipt, changes


def withdraw(ledger: Ledger, time: int, variable: str | None, sender: str) -> int:
    """Withdraw one variable's value, or the whole sample. Returns how many values stood until now."""
    found = {name: versions for name, versions in ledger.read(ledger.chosen(variable), time, time + 1) if len(versions)}
    if not found:
        raise Refusal("not-found", f"There is no such value at {iso(time)}. Give the sample's exact time.")
    standing = {name: versions[-1:].copy() for name, versions in found.items() if len(current(versions).time)}
    if standing:
        ledger.raise_revision(sender, "withdrawal")
        for version in standing.values():
            version["revision"], version["withdrawn"] = ledger.row.revision, True
        ledger.append(iter(standing.items()))
        schedule.ask(ledger.row, at_once=True)
        issue(ledger)
    return len(standing)


def _receipt(revision: int, reading: Reading) -> Receipt:
    return Receipt(
        revision,
        not_measured=reading.not_measured,
        ignored=reading.ignored,
        rejected=[asdict(problem) for problem in reading.rejected],
        rejected_count=reading.rejected_count,
    )


def _match(sent: Series, versions: Versions) -> tuple[Mask, Mask, Mask]:
    """For each value sent: whether its time has any version, whether it is the current one, and whether it ever was."""
    known, unchanged, seen = np.zeros((3, len(sent.time)), dtype=bool)
    if len(versions):
        same_time, equal = _places(sent, versions)
        known[same_time], seen[equal] = True, True
        newest = newest_versions(versions)
        unchanged[_places(sent, newest[~newest["withdrawn"]])[1]] = True
    return known, unchanged, seen


def _places(sent: Series, versions: Versions) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Which values sent share their time with a version, and which are equal to one."""
    places = np.searchsorted(sent.time, versions["time"]).clip(max=len(sent.time) - 1)
    same_time = sent.time[places] == versions["time"]
    equal = same_time.copy()
    for part in ("value", "qualifier", "quality"):
        equal &= getattr(sent, part)[places] == versions[part]
    return places[same_time], places[equal]


def _append(ledger: Ledger, reading: Reading, changes: dict[str, Mask], advance: Callable[[int], None]) -> None:
    def versions(name: str) -> Versions:
        new = np.zeros(changes[name].sum(), VERSION)
        new["revision"] = ledger.row.revision
        for part in ("time", "value", "qualifier", "quality"):
            new[part] = getattr(reading.series[name], part)[changes[name]]
        advance(len(changes[name]))
        return new

    ledger.append((name, versions(name)) for name in sorted(changes, key=ledger.ids.__getitem__))


def _wait_for_end_of_slot(ledger: Ledger, earliest: int) -> bool:
    """Process tags may come every minute. While their slot runs they change no forecast, so only note when it ends."""
    grid = ledger.settings.grid
    slot = grid.slot(earliest)
    origins = [each.origin for each in outlook.load(ledger.row.outlooks).values() if each.origin is not None]
    if slot < grid.slot(now()) or any(grid.slot(origin) >= slot for origin in origins):
        return False
    over = grid.start(slot + 1)
    ledger.row.issue_at = min(over, ledger.row.issue_at or over)
    return True
