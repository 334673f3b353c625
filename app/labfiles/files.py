"""A file, from its bytes to each variable's series."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.labfiles.body import Body, read_body
from app.labfiles.cells import Cells, settle_thousands
from app.labfiles.layout import Layout, find_layout
from app.labfiles.merge import describe_conflict, merge
from app.labfiles.names import fold
from app.labfiles.reading import (
    BAD,
    GOOD,
    MAX_FILE_BYTES,
    Expected,
    Indices,
    Mask,
    Problem,
    Reading,
    ReadOptions,
    Rejections,
    Series,
    Unreadable,
    check_limit,
    listed,
    option,
    quoted,
    refusal,
)
from app.labfiles.rowtimes import Fault, RowTimes
from app.labfiles.table import Table
from app.labfiles.text import read_text
from app.labfiles.times import iso, zone_named
from app.labfiles.titles import Role
from app.labfiles.values import (
    MARKS,
    Kind,
    Mark,
    malformed_value,
    missing_markers,
    read_qualifier,
    read_quality,
    says_not_measured,
)
from app.labfiles.variables import Found, find_variables, unit_of
from app.labfiles.workbook import read_sheets

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_UNKNOWN = -1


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
    if data.startswith(b"PK\x03\x04"):
        table, layout = _choose_sheet(data, expected, options)
    else:
        table = read_text(data, expected, options)
        layout = find_layout(table.head, expected, options)
    return _Assembly(table, layout, expected, options).reading()


def _choose_sheet(data: bytes, expected: Sequence[Expected] | None, options: ReadOptions) -> tuple[Table, Layout]:
    """The one sheet that holds samples. Covers and notes are passed over."""
    fitting, refusals = [], []
    for table in read_sheets(data, options):
        try:
            fitting.append((table, find_layout(table.head, expected, options)))
        except Unreadable as error:
            refusals.append((len(table.head), error))
    if len(fitting) > 1:
        message = f"The sheets {listed(table.source['sheet'] for table, _ in fitting)} all hold samples."
        raise refusal("ambiguous_sheet", message, f"Name one with {option('sheet')}.")
    if fitting:
        return fitting[0]
    if refusals:
        raise max(refusals, key=lambda refused: refused[0])[1]
    raise refusal("no_rows", "The workbook is empty.", "Export some samples.")


class _Assembly:
    """Puts each variable's cells together with their rows' times, qualities and sample IDs."""

    def __init__(self, table: Table, layout: Layout, expected: Sequence[Expected] | None, options: ReadOptions) -> None:
        self.source, self.layout, self.options = table.source, layout, options
        self.body = body = read_body(table, layout, options)
        self.found, self.ignored = find_variables(body, layout, expected)
        sequences = [found.rows for found in (self.found[:1] if layout.analyte is None else self.found)]
        self.times = RowTimes(body, layout, sequences, options)
        self.sample, self.points = _samples_and_points(body, layout, self.times)
        self.rejections = Rejections()
        self.not_measured = self.averaged = 0
        self.units: dict[str, str] = {}

    def reading(self) -> Reading:
        skipped = self._drop_rows_without_time()
        marks = set().union(*(self.body.spellings.proven_marks(found.cells) for found in self.found))
        variables = {name.strip(): found.variable.name for found in self.found for name in found.names}
        series = {}
        while self.found:  # one at a time, so that its cells are freed as its series is made
            found = self.found.pop(0)
            series[found.variable.name] = self._series(found, marks)

        times = [int(one.time[end]) for one in series.values() if len(one.time) for end in (0, -1)]
        understood: dict[str, Any] = self.source | {
            "decimal": self.options.decimal
            or {(Mark.COMMA,): "comma", (Mark.POINT, Mark.COMMA): "both"}.get(tuple(sorted(marks)), "point"),
            "header_row": self.layout.header_row,
            "layout": "wide" if self.layout.analyte is None else "long",
            "time_column": self.layout.time_title,
            "time_form": self.times.form,
            "timezone": self.times.timezone,
            "first_time": iso(min(times)) if times else None,
            "last_time": iso(max(times)) if times else None,
            "variables": variables,
            "rows": int((self.times.fault == Fault.NONE).sum()),
            "rows_filtered_out": self.body.filtered_out,
            "rows_skipped": skipped,
            "replicates_averaged": self.averaged,
        }
        if self.averaged:
            ids = {self.layout.title(column) for column in self.layout.samples if column not in self.points}
            self.ignored = [name for name in self.ignored if name not in ids]
        problems = sorted(self.rejections.problems, key=lambda problem: problem.row or 0)
        return Reading(series, self.units, problems, self.rejections.count, self.ignored, self.not_measured, understood)

    def _drop_rows_without_time(self) -> list[int]:
        """Reject such a row if it has a number. Otherwise it is a note or a summary: give the first few of those."""
        fault = self.times.fault
        has_number, has_text = np.zeros(len(fault), bool), np.zeros(len(fault), bool)
        if fault.any():
            for found in self.found:
                lost = fault[found.cells.at] != Fault.NONE
                has_text[found.cells.at[lost]] = True
                has_number[found.cells.at[lost & np.isfinite(found.cells.value)]] = True
                found.cells = found.cells.take(~lost)
        rejected = has_number & (fault != Fault.SUMMARY)
        self.rejections.add_each(np.flatnonzero(rejected), self.times.problem)
        return [int(row) for row in self.body.rows[has_text & ~rejected][:100]]

    def _series(self, found: Found, file_marks: set[Mark]) -> Series:
        cells = self._numbers(found, file_marks)
        self._check_one_point(found, cells.at)
        if unit := unit_of(found, self.body, self.layout, cells.at):
            self.units[found.variable.name] = unit

        qualifier, quality = self._qualifiers(found, cells), self._qualities(found, cells)
        known = (qualifier != _UNKNOWN) & (quality != _UNKNOWN)
        if not known.all():
            cells, qualifier, quality = cells.take(known), qualifier[known], quality[known]
        given = Series(self.times.time[cells.at], cells.value, qualifier, quality)
        merged = merge(given, None if self.sample is None else self.sample[cells.at])
        self.averaged += merged.averaged

        def conflict(index: int) -> Problem:
            one, other = merged.conflicts[index], merged.rivals[index]
            message = describe_conflict(given, one, other, f"row {self.body.rows[cells.at[other]]}")
            fix = (
                f"Remove one, give replicates different sample IDs, or choose a sampling point with {option('where')}."
            )
            return Problem("conflict", message, fix, *self._place(found.column, cells.at[one]))

        self.rejections.add_each(np.arange(len(merged.conflicts)), conflict)
        return merged.series

    def _numbers(self, found: Found, file_marks: set[Mark]) -> Cells:
        """The cells that hold a measurement. The others are counted, or rejected."""
        cells, spellings = found.cells, self.body.spellings
        chosen = MARKS.get(self.options.decimal or "")
        point_is_usual = self.source.get("delimiter", ",") == ","
        settle_thousands(cells, spellings, chosen, file_marks, point_is_usual, lambda at: self._place(found.column, at))

        kind = spellings.kind[cells.spelling]
        if found.variable.missing_values:
            numbers, words = missing_markers(found.variable)
            marked = [spelling for spelling in spellings.used(cells) if fold(spellings.texts[spelling]) in words - {""}]
            kind[np.isin(cells.value, list(numbers)) | np.isin(cells.spelling, marked)] = Kind.NOT_MEASURED

        def malformed(index: int) -> Problem:
            return Problem(
                *malformed_value(spellings.texts[cells.spelling[index]]), *self._place(found.column, cells.at[index])
            )

        self.rejections.add_each(np.flatnonzero(kind == Kind.MALFORMED), malformed)
        self.not_measured += int((self.times.fault[found.rows] == Fault.NONE).sum() - (kind != Kind.NOT_MEASURED).sum())
        return cells.take(kind == Kind.NUMBER) if kind.any() else cells

    def _qualifiers(self, found: Found, cells: Cells) -> NDArray[np.int8]:
        written = self.body.spellings.qualifier[cells.spelling]
        column = self.layout.attributes[found.column].get(Role.QUALIFIER)
        if column is None:
            return written
        beside = self._read_labels(column, cells.at, read_qualifier)
        qualifier = np.where((beside == _UNKNOWN) | (beside | written == 3), _UNKNOWN, beside | written).astype(np.int8)
        self._reject_labels(column, cells.at, qualifier == _UNKNOWN, "qualifier", "Use <, > or nothing.")
        return qualifier

    def _qualities(self, found: Found, cells: Cells) -> NDArray[np.int8]:
        quality = np.zeros(len(cells.at), np.int8)
        attributes = self.layout.attributes[found.column]
        for role in (Role.STATUS, Role.QUALITY):
            if (column := attributes.get(role)) is not None:
                opc_da = "192" in self.body.labels[column].texts
                stated = self._read_labels(column, cells.at, partial(_quality, role=role, opc_da=opc_da))
                self._reject_labels(column, cells.at, stated == _UNKNOWN, "quality", "Use good, uncertain or bad.")
                quality = np.where(stated == _UNKNOWN, stated, np.maximum(quality, stated))
        return quality

    def _read_labels(self, column: int, at: Indices, read: Callable[[str], int | None]) -> NDArray[np.int8]:
        labels = self.body.labels[column]
        meanings = np.zeros(len(labels.texts), np.int8)
        for code in labels.distinct(at):
            meaning = read(labels.texts[code])
            meanings[code] = _UNKNOWN if meaning is None else meaning
        return meanings[labels.codes[at]]

    def _reject_labels(self, column: int, at: Indices, wrong: Mask, what: str, fix: str) -> None:
        labels = self.body.labels[column]

        def describe(position: int) -> Problem:
            message = f"{quoted(labels.texts[labels.codes[position]])} is not a {what} for this value."
            return Problem(f"malformed_{what}", message, fix, *self._place(column, position))

        self.rejections.add_each(at[wrong], describe)

    def _check_one_point(self, found: Found, at: Indices) -> None:
        """A stream is one sampling point. Mixing in another, or a reference material, would go unnoticed."""
        for column in self.points:
            labels, title = self.body.labels[column], self.layout.title(column)
            points = {fold(labels.texts[code]): labels.texts[code].strip() for code in labels.distinct(at)}
            if len(points) > 1:
                message = f"The values of {quoted(found.variable.name)} come from {listed(points.values())}."
                fix = f"Set {option('where')} to {quoted(title + '=…')}. Give it more than once to take several."
                other = at[(labels.codes[at] != labels.codes[at[0]]).argmax()]
                raise refusal("mixed_samples", message, fix, *self._place(column, other))

    def _place(self, column: int, at: int) -> tuple[int, str]:
        return int(self.body.rows[at]), self.layout.title(column)


def _quality(text: str, role: Role, opc_da: bool) -> int | None:
    text = text.strip()
    if opc_da and text == "0":
        return BAD
    if role == Role.STATUS and text.isdecimal() and not opc_da:
        return GOOD
    quality = read_quality(text)
    if quality is None and says_not_measured(text):
        return GOOD if fold(text) in ("-", "n/a", "na", "none", "null", "pending", "failed") else BAD
    return GOOD if quality is None and role == Role.STATUS else quality


def _samples_and_points(body: Body, layout: Layout, times: RowTimes) -> tuple[Indices | None, list[int]]:
    """A number for each row's sample ID, -1 where it has none, and the columns that name a sampling point."""
    sample, points = None, []
    timed = times.fault == Fault.NONE
    for column, role in layout.samples.items():
        labels = body.labels[column]
        if role == Role.SAMPLE:  # an ID belongs to one time, and a point comes back
            some_time = np.zeros(len(labels.texts), np.int64)
            some_time[labels.codes[timed]] = times.time[timed]
            recurs = (some_time[labels.codes] != times.time) & np.array([bool(text) for text in labels.texts])[
                labels.codes
            ]
            role = Role.POINT if recurs[timed].any() else Role.SAMPLE_ID
        if role == Role.SAMPLE_ID:
            names: dict[str, int] = {"": 0}
            ids = np.array([names.setdefault(text.strip(), len(names)) for text in labels.texts])[labels.codes]
            sample = (
                ids if sample is None else np.unique(np.r_[0, sample * len(names) + ids], return_inverse=True)[1][1:]
            )
        elif column not in layout.where:
            points.append(column)
    return None if sample is None else sample - 1, points
