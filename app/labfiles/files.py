"""A file, from its bytes to each variable's series.

The way is: `text` or `workbook` makes a table of cells; `header` and `layout` read its first rows; `body` reduces the
rest to arrays; `variables` and `rowtimes` say whose each value is, and when; `labels` and `merge` finish each series.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from app.labfiles.body import read_body
from app.labfiles.cells import Cells, settle_thousands
from app.labfiles.labels import SampleLabels, read_attributes
from app.labfiles.layout import Layout, find_layout
from app.labfiles.merge import describe_conflict, merge, take
from app.labfiles.names import fold
from app.labfiles.reading import (
    MAX_FILE_BYTES,
    Expected,
    Problem,
    Reading,
    ReadOptions,
    Rejections,
    Series,
    Unreadable,
    check_limit,
    listed,
    option,
    refusal,
)
from app.labfiles.rowtimes import Fault, RowTimes
from app.labfiles.table import Table
from app.labfiles.text import read_text
from app.labfiles.times import zone_named
from app.labfiles.values import MARKS, Kind, Mark, malformed_value, missing_markers
from app.labfiles.variables import Found, find_variables, unit_of
from app.labfiles.workbook import read_sheets
from app.times import iso

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read(data: bytes, expected: Sequence[Expected] | None, options: ReadOptions) -> Reading:
    check_limit(len(data), MAX_FILE_BYTES, "bytes")
    if options.timezone:
        try:
            zone_named(options.timezone)
        except ValueError as error:
            raise refusal("unknown_timezone", str(error), f"Correct {option('timezone')}.") from None
    if data.startswith(_OLD_OFFICE):
        message = "The file is an xls workbook, or one with a password."
        raise refusal("unknown_format", message, "Save it as xlsx without a password, or as CSV.")
    if data.startswith(_ZIP):
        table, layout = _choose_sheet(data, expected, options)
    else:
        table = read_text(data, expected, options)
        layout = find_layout(table.head, expected, options)
    return _Assembly(table, layout, expected, options).reading()


def _choose_sheet(data: bytes, expected: Sequence[Expected] | None, options: ReadOptions) -> tuple[Table, Layout]:
    """The one sheet that holds samples. Covers and notes are passed over."""
    holding: dict[str, tuple[Table, Layout] | Unreadable] = {}
    passed_over = [(0, refusal("no_rows", "The workbook is empty.", "Export some samples."))]
    for table in read_sheets(data, options):
        try:
            holding[table.source["sheet"]] = table, find_layout(table.head, expected, options)
        except Unreadable as error:
            passed_over.append((len(table.head), error))
            if error.problems[0].code in ("ambiguous_time_column", "duplicate_column"):
                holding[table.source["sheet"]] = error
    if len(holding) > 1:
        message = f"The sheets {listed(holding)} all hold samples."
        raise refusal("ambiguous_sheet", message, f"Name one with {option('sheet')}.")
    _, of_longest_sheet = max(passed_over, key=lambda refused: refused[0])
    found = next(iter(holding.values()), of_longest_sheet)
    if isinstance(found, Unreadable):
        raise found
    return found


class _Assembly:
    """Puts each variable's cells together with their rows' times and labels, and keeps the counts."""

    def __init__(self, table: Table, layout: Layout, expected: Sequence[Expected] | None, options: ReadOptions) -> None:
        self.source, self.layout, self.options = table.source, layout, options
        self.body = read_body(table, layout, options)
        self.found, self.ignored = find_variables(self.body, layout, expected)
        sequences = [found.rows for found in (self.found if layout.analyte else self.found[:1])]
        self.times = RowTimes(self.body, layout, sequences, options)
        self.samples = SampleLabels(self.body, layout, self.times.time)
        self.rejections = Rejections()
        self.skipped = self._drop_rows_without_time()
        self.marks = set[Mark]().union(*(self.body.spellings.proven_marks(found.cells) for found in self.found))
        self.not_measured = self.averaged = 0

    def reading(self) -> Reading:
        series, units = {}, {}
        names = {given.strip(): found.variable.name for found in self.found for given in found.names}
        while self.found:  # one at a time, so that its cells are freed as its series is made
            found = self.found.pop(0)
            name, cells = found.variable.name, self._measured(found)
            self.samples.check_one_point(name, cells.at)
            if unit := unit_of(found, self.body, self.layout, cells.at):
                units[name] = unit
            series[name] = self._series(found, cells)

        used_ids = {column.label for column in self.samples.id_columns if self.averaged}
        ignored = [name for name in self.ignored if name not in used_ids]
        rejected = sorted(self.rejections.problems, key=lambda problem: problem.row or 0)
        understood = self._understood(series, names)
        return Reading(series, units, rejected, self.rejections.count, ignored, self.not_measured, understood)

    def _drop_rows_without_time(self) -> list[int]:
        """Reject such a row if it has a number. Otherwise it is a note or a summary: give the first few of those."""
        fault = self.times.fault
        if not fault.any():
            return []
        has_number, has_text = np.zeros(len(fault), bool), np.zeros(len(fault), bool)
        for found in self.found:
            lost = fault[found.cells.at] != Fault.NONE
            has_text[found.cells.at[lost]] = True
            has_number[found.cells.at[lost & np.isfinite(found.cells.value)]] = True
            found.cells = found.cells.take(~lost)
        rejected = has_number & (fault != Fault.SUMMARY)
        self.rejections.add_each(np.flatnonzero(rejected), self.times.problem)
        return [int(row) for row in self.body.rows[has_text & ~rejected][:100]]

    def _measured(self, found: Found) -> Cells:
        """The cells that hold a measurement. The others are counted, or rejected."""
        cells, spellings, place = found.cells, self.body.spellings, partial(self.body.place, found.column)
        delimiter = self.source.get("delimiter", ",")
        settle_thousands(cells, spellings, MARKS.get(self.options.decimal), self.marks, delimiter, place)

        kind = spellings.kind[cells.spelling]
        if found.variable.missing_values:
            numbers, words = missing_markers(found.variable)
            marked = [spelling for spelling in spellings.used(cells) if fold(spellings.texts[spelling]) in words]
            kind[np.isin(cells.value, list(numbers)) | np.isin(cells.spelling, marked)] = Kind.NOT_MEASURED

        def malformed(index: int) -> Problem:
            return Problem(*malformed_value(spellings.texts[cells.spelling[index]]), *place(cells.at[index]))

        self.rejections.add_each(np.flatnonzero(kind == Kind.MALFORMED), malformed)
        rows = np.count_nonzero(self.times.fault[found.rows] == Fault.NONE)
        self.not_measured += int(rows - np.count_nonzero(kind != Kind.NOT_MEASURED))
        return cells.take(kind == Kind.NUMBER) if kind.any() else cells

    def _series(self, found: Found, cells: Cells) -> Series:
        at, written = cells.at, self.body.spellings.qualifier[cells.spelling]
        attributes = self.layout.values[found.column]
        qualifier, quality, keep = read_attributes(self.body, attributes, at, written, self.rejections)
        keep[keep] = self.samples.reject_references(at[keep], self.rejections)
        given = Series(self.times.time[at], cells.value, qualifier, quality)
        if not keep.all():
            given, at = take(given, np.flatnonzero(keep)), at[keep]
        merged = merge(given, None if self.samples.ids is None else self.samples.ids[at])
        self.averaged += merged.averaged

        def conflict(index: int) -> Problem:
            one, other = merged.conflicts[index], merged.rivals[index]
            message = describe_conflict(given, one, other, f"row {self.body.rows[at[other]]}")
            fix = f"Remove one, give replicates their own sample IDs, or choose rows with {option('where')}."
            return Problem("conflict", message, fix, *self.body.place(found.column, at[one]))

        self.rejections.add_each(np.arange(len(merged.conflicts)), conflict)
        return merged.series

    def _understood(self, series: dict[str, Series], names: dict[str, str]) -> dict[str, Any]:
        times = [int(one.time[end]) for one in series.values() if len(one.time) for end in (0, -1)]
        marks = " and ".join(mark.name.lower() for mark in sorted(self.marks))
        return self.source | {
            "decimal": self.options.decimal or marks or "point",
            "header_row": self.layout.header.row,
            "layout": "long" if self.layout.analyte else "wide",
            "time_column": self.layout.time_label,
            "time_form": self.times.form,
            "timezone": self.times.timezone,
            "first_time": iso(min(times)) if times else None,
            "last_time": iso(max(times)) if times else None,
            "variables": names,
            "rows": int(np.count_nonzero(self.times.fault == Fault.NONE)),
            "rows_filtered_out": self.body.filtered_out,
            "rows_skipped": self.skipped,
            "replicates_averaged": self.averaged,
        }
