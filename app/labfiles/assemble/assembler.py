"""Puts a table's values together with their times and qualities, as a series for each variable."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from app.labfiles.assemble.merge import describe_conflict, merge, take
from app.labfiles.assemble.qualities import read_companions
from app.labfiles.assemble.row_times import RowFault, RowTimes
from app.labfiles.assemble.sample_identity import SampleIdentity
from app.labfiles.assemble.table_body import read_body
from app.labfiles.assemble.variables import FoundVariable, find_variables, unit_of
from app.labfiles.formats.table import Table
from app.labfiles.layout.columns import Layout
from app.labfiles.options import Expected, ReadOptions
from app.labfiles.parse.names import fold
from app.labfiles.parse.value_column import ValueCells, settle_thousands
from app.labfiles.parse.values import DECIMAL_MARKS, DecimalMark, ValueKind, malformed_value, missing_markers
from app.labfiles.problems import Problem, Rejections, option
from app.labfiles.result import Reading, Series
from app.labfiles.understood import TableFacts, Understood, UnderstoodCsv, UnderstoodSheet
from app.times import iso


class Assembler:
    """Puts each variable's cells together with their rows' times and companions, and keeps the counts."""

    def __init__(self, table: Table, layout: Layout, expected: Sequence[Expected] | None, options: ReadOptions) -> None:
        self.source, self.layout, self.options = table.source, layout, options
        self.body = read_body(table, layout, options)
        self.found, self.ignored = find_variables(self.body, layout, expected)
        sequences = [found.rows for found in (self.found if layout.analyte else self.found[:1])]
        self.times = RowTimes(self.body, layout, sequences, options)
        self.identity = SampleIdentity(self.body, layout, self.times.time)
        self.rejections = Rejections()
        self.skipped = self._drop_rows_without_time()
        self.marks = set[DecimalMark]().union(*(self.body.spellings.proven_marks(found.cells) for found in self.found))
        self.not_measured = self.averaged = 0

    def assemble(self) -> Reading:
        series, units = {}, {}
        names = {given.strip(): found.variable.name for found in self.found for given in found.names}
        while self.found:  # one at a time, so that its cells are freed as its series is made
            found = self.found.pop(0)
            name, cells = found.variable.name, self._measured(found)
            self.identity.check_one_point(name, cells.at)
            if unit := unit_of(found, self.body, self.layout, cells.at):
                units[name] = unit
            series[name] = self._series(found, cells)

        used_ids = {column.label for column in self.identity.id_columns if self.averaged}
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
            lost = fault[found.cells.at] != RowFault.NONE
            has_text[found.cells.at[lost]] = True
            has_number[found.cells.at[lost & np.isfinite(found.cells.value)]] = True
            found.cells = found.cells.take(~lost)
        rejected = has_number & (fault != RowFault.SUMMARY)
        self.rejections.add_each(np.flatnonzero(rejected), self.times.problem)
        return [int(row) for row in self.body.row_numbers[has_text & ~rejected][:100]]

    def _measured(self, found: FoundVariable) -> ValueCells:
        """The cells that hold a measurement. The others are counted, or rejected."""
        cells, spellings, place = found.cells, self.body.spellings, partial(self.body.place, found.column)
        delimiter = self.source["delimiter"] if self.source["format"] == "csv" else ","
        settle_thousands(cells, spellings, DECIMAL_MARKS.get(self.options.decimal), self.marks, delimiter, place)

        kind = spellings.kind[cells.spelling]
        if found.variable.missing_values:
            numbers, words = missing_markers(found.variable)
            marked = [spelling for spelling in spellings.used(cells) if fold(spellings.texts[spelling]) in words]
            kind[np.isin(cells.value, list(numbers)) | np.isin(cells.spelling, marked)] = ValueKind.NOT_MEASURED

        def malformed(index: int) -> Problem:
            return Problem(*malformed_value(spellings.texts[cells.spelling[index]]), *place(cells.at[index]))

        self.rejections.add_each(np.flatnonzero(kind == ValueKind.MALFORMED), malformed)
        rows = np.count_nonzero(self.times.fault[found.rows] == RowFault.NONE)
        self.not_measured += int(rows - np.count_nonzero(kind != ValueKind.NOT_MEASURED))
        return cells.take(kind == ValueKind.NUMBER) if kind.any() else cells

    def _series(self, found: FoundVariable, cells: ValueCells) -> Series:
        at, written = cells.at, self.body.spellings.qualifier[cells.spelling]
        companions = self.layout.values[found.column]
        qualifier, quality, keep = read_companions(self.body, companions, at, written, self.rejections)
        keep[keep] = self.identity.reject_references(at[keep], self.rejections)
        given = Series(self.times.time[at], cells.value, qualifier, quality)
        if not keep.all():
            given, at = take(given, np.flatnonzero(keep)), at[keep]
        merged = merge(given, None if self.identity.ids is None else self.identity.ids[at])
        self.averaged += merged.averaged

        def conflict(index: int) -> Problem:
            one, other = merged.conflicts[index], merged.rivals[index]
            message = describe_conflict(given, one, other, f"row {self.body.row_numbers[at[other]]}")
            fix = f"Remove one, give replicates their own sample IDs, or choose rows with {option('where')}."
            return Problem("conflict", message, fix, *self.body.place(found.column, at[one]))

        self.rejections.add_each(np.arange(len(merged.conflicts)), conflict)
        return merged.series

    def _understood(self, series: dict[str, Series], names: dict[str, str]) -> Understood:
        times = [int(one.time[end]) for one in series.values() if len(one.time) for end in (0, -1)]
        marks = " and ".join(mark.name.lower() for mark in sorted(self.marks))
        facts = TableFacts(
            decimal=self.options.decimal or marks or "point",
            header_row=self.layout.header.row,
            layout="long" if self.layout.analyte else "wide",
            time_column=self.layout.time_label,
            time_form=self.times.form,
            timezone=self.times.timezone,
            first_time=iso(min(times)) if times else None,
            last_time=iso(max(times)) if times else None,
            variables=names,
            rows=int(np.count_nonzero(self.times.fault == RowFault.NONE)),
            rows_filtered_out=self.body.filtered_out,
            rows_skipped=self.skipped,
            replicates_averaged=self.averaged,
        )
        if self.source["format"] == "csv":
            return UnderstoodCsv(**self.source, **facts)
        return UnderstoodSheet(**self.source, **facts)
