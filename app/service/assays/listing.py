"""List a stream's assays, oldest first, reading only as far as the caller does."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from app.labfiles import QUALIFIERS, QUALITIES, Series
from app.service.assays import flags
from app.service.streams.transaction import Ledger, newest_versions, within
from app.storage import streams
from app.storage.assays import Versions
from app.times import iso

Row = dict[str, Any]


def current_values(ledger: Ledger, variable: str | None, start: int, end: int, about: int) -> Iterator[Row]:
    for chunk in _chunks(ledger, variable, start, end, about):
        newest = {name: newest_versions(versions) for name, versions in chunk.items()}
        standing = {name: versions[~versions["withdrawn"]] for name, versions in newest.items()}
        codes = {name: _flag_codes(ledger, name, versions) for name, versions in standing.items()}
        for name, place, row, (_, received_at, _, _) in _in_order(ledger, standing):
            yield row | {"flag": codes[name][place], "received_at": received_at}


def every_version(ledger: Ledger, variable: str | None, start: int, end: int, about: int) -> Iterator[Row]:
    for chunk in _chunks(ledger, variable, start, end, about):
        for _, _, row, (revision, received_at, sender, withdrawn) in _in_order(ledger, chunk):
            yield row | {"withdrawn": withdrawn, "revision": revision, "received_at": received_at, "sender": sender}


def _chunks(ledger: Ledger, variable: str | None, start: int, end: int, about: int) -> Iterator[dict[str, Versions]]:
    """Every variable's versions over one stretch of time after another, `about` so many in each."""
    names = ledger.chosen(variable)
    least, shares = about // len(names) + 2, dict.fromkeys(names, 0)
    while start < end:
        read: dict[str, Versions] = {}
        for share in set(shares.values()):
            read |= ledger.read([name for name in names if shares[name] == share], start, end, least + share)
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


def _flag_codes(ledger: Ledger, name: str, versions: Versions) -> list[str | None]:
    series = Series(versions["time"], versions["value"], versions["qualifier"], versions["quality"])
    codes = np.full(len(versions), None, dtype=object)
    for code, flagged in (
        {"excluded": within(series.time, ledger.excluded)} | flags.of_values(ledger, name, series)
    ).items():
        codes[flagged] = code
    return list(codes)


def _in_order(ledger: Ledger, chunk: dict[str, Versions]) -> Iterator[tuple[str, int, Row, tuple[int, str, str, bool]]]:
    merged = np.concatenate(list(chunk.values()))
    owners = [(name, place) for name, versions in chunk.items() for place in range(len(versions))]
    receipts = streams.receipts(ledger.connection, ledger.row.id, np.unique(merged["revision"]).tolist())
    order = np.argsort(merged["time"], kind="stable")
    for index, (time, revision, value, qualifier, quality, withdrawn) in zip(
        order.tolist(), merged[order].tolist(), strict=True
    ):
        name, place = owners[index]
        at, sender = receipts[revision]
        row = {
            "time": iso(time),
            "variable": name,
            "value": value,
            "qualifier": QUALIFIERS[qualifier],
            "quality": QUALITIES[quality],
        }
        yield name, place, row, (revision, iso(at), sender, withdrawn)
