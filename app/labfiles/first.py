"""Reads JSON and clean CSV, a value at a time."""

import csv
import io
import json
import math
from collections.abc import Sequence

import numpy as np

from app.labfiles.export import restore_text
from app.labfiles.names import match_names
from app.labfiles.reading import QUALIFIERS, QUALITIES, Expected, Problem, Reading, ReadOptions, Series, Unreadable
from app.labfiles.times import parse_time

Entry = tuple[str, str, object, str, int | None, str | None]


def read_json(data: bytes, expected: Sequence[Expected], options: ReadOptions) -> Reading:
    entries: list[Entry] = []
    try:
        for i, sample in enumerate(json.loads(data)["samples"]):
            for name, value in sample["values"].items():
                given = value if isinstance(value, dict) else {"value": value}
                path = f"samples[{i}].values.{name}"
                entries.append((str(sample["time"]), name, given["value"], given.get("quality", "good"), None, path))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Unreadable([Problem("malformed_json", f"Not a list of samples: {error}.", "See the docs.")]) from None
    return _gather(entries, expected, options)


def read_file(data: bytes, expected: Sequence[Expected] | None, options: ReadOptions) -> Reading:
    entries: list[Entry] = []
    for row, cells in enumerate(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))), 2):
        time = cells.pop(options.time_column or "time", "")
        if "variable" in cells:
            value = cells.get("qualifier", "") + cells["value"]
            entries.append((time, restore_text(cells["variable"]), value, cells.get("quality", "good"), row, None))
        else:
            entries.extend((time, name, value, "good", row, None) for name, value in cells.items())
    if expected is None:
        expected = [Expected(name) for name in dict.fromkeys(entry[1] for entry in entries)]
    reading = _gather(entries, expected, options)
    if not reading.series:
        raise Unreadable([Problem("no_variables", "No column matches a variable.", "Check the header.")])
    return reading


def _gather(entries: list[Entry], expected: Sequence[Expected], options: ReadOptions) -> Reading:
    given = dict.fromkeys(entry[1] for entry in entries)
    names = match_names(given, expected)
    found: dict[str, dict[int, tuple[float, int, int]]] = {name: {} for name in names.values()}
    rejected, not_measured = [], 0
    for text, name, value, quality, row, path in entries:
        if name not in names:
            if path:
                rejected.append(Problem("unknown_variable", f"{name!r} is not declared.", "Declare it.", field=path))
            continue
        if value is None or value == "":
            not_measured += 1
            continue
        try:
            time, written = parse_time(text, options.timezone), str(value)
            qualifier = QUALIFIERS.index(written[0]) if written[0] in "<>" else 0
            cell = (float(written.lstrip("<>")), qualifier, QUALITIES.index(quality))
            if not math.isfinite(cell[0]) or (options.latest is not None and time > options.latest):
                raise ValueError("The value is not finite, or is ahead of the clock.")
            if found[names[name]].setdefault(time, cell) != cell:
                raise ValueError("Two values have the same time.")
        except ValueError as error:
            rejected.append(Problem("malformed_value", str(error), "Correct it.", row, name, path))
    series = {}
    for name, cells in found.items():
        table = np.array([(time, *cells[time]) for time in sorted(cells)]).reshape(-1, 4).T
        series[name] = Series(table[0].astype(np.int64), table[1].copy(), *table[2:].astype(np.int8))
    ignored = [name for name in given if name not in names]
    return Reading(series, {}, rejected[:1000], len(rejected), ignored, not_measured, {"variables": names})
