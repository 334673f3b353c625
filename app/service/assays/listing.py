"""List a stream's assays, oldest first, reading only as far as the caller does."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from app.labfiles import QUALIFIERS, QUALITIES, Qualifier, Quality
from app.service.assays import flags
from app.service.assays.values import within
from app.service.assays.versions import as_series, standing
from app.service.replies import IsoTime
from app.service.streams.transaction import StreamTransaction
from app.storage import streams
from app.storage.assays import Versions
from app.times import iso


@dataclass
class _Value:
    time: IsoTime
    variable: str
    value: float
    qualifier: Qualifier | None
    quality: Quality


@dataclass
class Assay(_Value):
    flag: Literal[flags.Code, "excluded"] | None
    received_at: IsoTime


@dataclass
class AssayVersion(_Value):
    withdrawn: bool
    revision: int
    received_at: IsoTime
    sender: str


def current_values(
    stream: StreamTransaction, variable: str | None, start: int, end: int, about: int
) -> Iterator[Assay]:
    for chunk in _chunks(stream, variable, start, end, about):
        current = {name: standing(versions) for name, versions in chunk.items()}
        codes = np.concatenate([_flag_codes(stream, name, versions) for name, versions in current.items()])
        order, versions = _in_order(stream, current)
        for each, flag in zip(versions, codes[order], strict=True):
            yield Assay(each.time, each.variable, each.value, each.qualifier, each.quality, flag, each.received_at)


def every_version(
    stream: StreamTransaction, variable: str | None, start: int, end: int, about: int
) -> Iterator[AssayVersion]:
    for chunk in _chunks(stream, variable, start, end, about):
        _, versions = _in_order(stream, chunk)
        yield from versions


def _chunks(
    stream: StreamTransaction, variable: str | None, start: int, end: int, about: int
) -> Iterator[dict[str, Versions]]:
    """Every variable's versions over one stretch of time after another, `about` so many in each."""
    names = stream.settings.chosen(variable)
    least, shares = about // len(names) + 2, dict.fromkeys(names, 0)
    while start < end:
        read: dict[str, Versions] = {}
        for share in set(shares.values()):
            alike = [name for name in names if shares[name] == share]
            read |= stream.values.versions(alike, start, end, least + share)
        # The limit may have cut between two versions of one value, so a full read's last time is read again.
        until = min((int(read[n]["time"][-1]) for n in names if len(read[n]) == least + shares[n]), default=end)
        if until == start:
            least *= 2
            continue
        chunk = {name: read[name][read[name]["time"] < until] for name in names}
        yield chunk
        # With equal limits, one tag that comes every minute would cut every stretch down to a few rows.
        total = sum(map(len, chunk.values())) or 1
        start, shares = until, {name: about * len(chunk[name]) // total for name in names}


def _flag_codes(stream: StreamTransaction, name: str, versions: Versions) -> NDArray[np.object_]:
    """One for each value, or None. Of several flags, the last that is set here shows."""
    codes = np.full(len(versions), None, dtype=object)
    codes[within(versions["time"], stream.excluded)] = "excluded"
    for code, flagged in flags.of_values(stream, name, as_series(versions)).items():
        codes[flagged] = code
    return codes


def _in_order(stream: StreamTransaction, chunk: dict[str, Versions]) -> tuple[NDArray[np.intp], Iterator[AssayVersion]]:
    """The variables' versions merged by time, and the place that each had when they stood end to end."""
    merged = np.concatenate(list(chunk.values()))
    order = np.argsort(merged["time"], kind="stable")
    names = np.repeat(np.array(list(chunk), dtype=object), [len(versions) for versions in chunk.values()])
    logged = streams.times_and_senders(stream.connection, stream.id, np.unique(merged["revision"]).tolist())

    def rows() -> Iterator[AssayVersion]:
        for name, version in zip(names[order], merged[order].tolist(), strict=True):
            time, revision, value, qualifier, quality, withdrawn = version
            at, sender = logged[revision]
            yield AssayVersion(
                iso(time), name, value, QUALIFIERS[qualifier], QUALITIES[quality], withdrawn, revision, iso(at), sender
            )

    return order, rows()
