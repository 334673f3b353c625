"""List a stream's assays, oldest first, reading only as far as the caller does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.labfiles import QUALIFIERS, QUALITIES, Qualifier, Quality
from app.service.assays import flags
from app.service.assays.values import within
from app.service.assays.versions import as_series, standing
from app.service.replies import IsoTime, iso_column
from app.service.streams.transaction import StreamTransaction
from app.storage import streams
from app.storage.assays import Versions

FLAGS = (None, "excluded", *get_args(flags.Code))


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
) -> Iterator[pl.DataFrame]:
    """Tables of `Assay`."""
    for chunk in _chunks(stream, variable, start, end, about):
        current = {name: standing(versions) for name, versions in chunk.items()}
        codes = [_flag_codes(stream, name, versions) for name, versions in current.items()]
        yield _in_order(stream, current, flag=_words(FLAGS, np.concatenate(codes)))


def every_version(
    stream: StreamTransaction, variable: str | None, start: int, end: int, about: int
) -> Iterator[pl.DataFrame]:
    """Tables of `AssayVersion`."""
    for chunk in _chunks(stream, variable, start, end, about):
        yield _in_order(stream, chunk)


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


def _flag_codes(stream: StreamTransaction, name: str, versions: Versions) -> NDArray[np.int8]:
    """Each value's place in `FLAGS`. Of several flags, the last that is set here shows."""
    codes = np.zeros(len(versions), dtype=np.int8)
    codes[within(versions["time"], stream.excluded)] = FLAGS.index("excluded")
    for code, flagged in flags.of_values(stream, name, as_series(versions)).items():
        codes[flagged] = FLAGS.index(code)
    return codes


def _in_order(stream: StreamTransaction, chunk: dict[str, Versions], **more: pl.Series) -> pl.DataFrame:
    """The variables' versions merged by time. `more` columns have a row for each version, as those stand end to end."""
    merged = np.concatenate(list(chunk.values()))
    revisions, of_revision = np.unique(merged["revision"], return_inverse=True)
    logged = streams.times_and_senders(stream.connection, stream.id, revisions.tolist())
    times_and_senders = [logged[revision] for revision in revisions.tolist()]
    columns = {
        "time": iso_column(merged["time"]),
        "variable": _words(list(chunk), np.arange(len(chunk)).repeat([len(each) for each in chunk.values()])),
        "value": merged["value"],
        "qualifier": _words(QUALIFIERS, merged["qualifier"]),
        "quality": _words(QUALITIES, merged["quality"]),
        "withdrawn": merged["withdrawn"],
        "revision": merged["revision"],
        "received_at": iso_column(np.array([at for at, _ in times_and_senders], np.int64)).gather(of_revision),
        "sender": _words([sender for _, sender in times_and_senders], of_revision),
    }
    return pl.DataFrame(columns | more)[merged["time"].argsort(kind="stable")]


def _words(words: Sequence[str | None], places: NDArray[np.integer]) -> pl.Series:
    return pl.Series(words, dtype=pl.String).gather(places.astype(np.uint32))
