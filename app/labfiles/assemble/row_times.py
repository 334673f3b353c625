"""The instant of each row, or why it has none."""

import re
from collections.abc import Iterable
from enum import IntEnum

import numpy as np

from app.labfiles.arrays import INVALID_TIME, Indices, Mask, Times
from app.labfiles.assemble.table_body import TableBody
from app.labfiles.layout.columns import Layout
from app.labfiles.layout.roles import SUMMARY_ROW, offset_in, zone_name_in
from app.labfiles.options import ReadOptions
from app.labfiles.parse.iso_time import BadTime
from app.labfiles.parse.time_column import NO_OFFSET, WallTimes, read_time_column, zone_names
from app.labfiles.parse.timezones import local_to_utc, settle_clock_changes, zone_named
from app.labfiles.problems import Problem, option, refusal
from app.times import VALID_FROM, VALID_UNTIL


class RowFault(IntEnum):
    NONE = 0
    SUMMARY = 1  # a row of means or limits, which is skipped
    MALFORMED_ROW = 2
    MALFORMED_TIME = 3
    TIME_OUT_OF_RANGE = 4
    FUTURE_TIME = 5
    CLOCK_CHANGE = 6


class RowTimes:
    def __init__(self, body: TableBody, layout: Layout, sequences: Iterable[Indices], options: ReadOptions) -> None:
        """`sequences` holds the rows whose order may settle a clock change: all of them, or each analyte's."""
        self.body, self.layout = body, layout
        self.timezone: str | None = None  # what local times were read in, if there were any
        texts, codes = body.time.texts, body.time.codes
        dates = read_time_column(texts, layout.time_label, options, self._first_row)
        self.form = dates.form

        fault = np.zeros(len(texts), np.int8)
        fault[(dates.wall < VALID_FROM) | (dates.wall >= VALID_UNTIL)] = RowFault.TIME_OUT_OF_RANGE
        for code in np.flatnonzero(dates.wall == INVALID_TIME):
            fault[code] = RowFault.SUMMARY if re.match(SUMMARY_ROW, texts[code]) else RowFault.MALFORMED_TIME
        before, after = self._instants(dates, fault == RowFault.NONE, options.timezone)
        fault[(fault == RowFault.NONE) & ((before < VALID_FROM) | (before >= VALID_UNTIL))] = RowFault.TIME_OUT_OF_RANGE

        self.time, self.fault = before[codes], fault[codes]
        self.fault[body.ragged & (self.fault != RowFault.SUMMARY)] = RowFault.MALFORMED_ROW
        if (before != after).any():
            for sequence in sequences:
                rows = sequence[self.fault[sequence] == RowFault.NONE]
                self.time[rows], unsettled = settle_clock_changes(self.time[rows], after[codes[rows]])
                self.fault[rows[unsettled]] = RowFault.CLOCK_CHANGE
        if options.latest is not None:
            self.fault[(self.fault == RowFault.NONE) & (self.time > options.latest)] = RowFault.FUTURE_TIME

    def problem(self, at: int) -> Problem:
        fault, row, text = RowFault(self.fault[at]), int(self.body.row_numbers[at]), self.body.time.text(at)
        if fault == RowFault.MALFORMED_ROW:
            message = f"The row does not have the header's {len(self.layout.header.columns)} cells."
            fix = "Quote any cell that holds the delimiter, such as a decimal comma, and check that the file is whole."
            return Problem("malformed_row", message, fix, row)
        blank = ("malformed_time", "The row has values but no time.", "Give every row its time.")
        code, message, fix = BadTime(fault.name.lower(), text).parts if text else blank
        return Problem(code, message, fix, row, self.layout.time_label)

    def _instants(self, dates: WallTimes, valid: Mask, timezone: str | None) -> tuple[Times, Times]:
        """Each distinct text in UTC, by the offsets before and after a clock change."""
        local = valid & (dates.offset == NO_OFFSET)
        before = np.where(valid & ~local, dates.wall - dates.offset, 0)
        after = before.copy()
        in_local_time = local[self.body.time.codes]
        if not in_local_time.any():
            return before, after

        title = " ".join(f"{column.title} ({column.unit})" for column in self.layout.time)
        stated, named = offset_in(title), zone_name_in(title)
        if stated is None and timezone and named and named.lower() not in zone_names(timezone):
            fix = f"Set {option('timezone')} to the zone that {named} stands for, or write its offset, as in UTC+1."
            message = f"The times are said to be in {named}, which is not a name of {timezone}."
            raise refusal("other_timezone", message, fix, self.layout.header.row, self.layout.time_label)
        if stated is not None:
            self.timezone = "as in the header"
            before[local] = after[local] = dates.wall[local] - stated
        elif timezone:
            self.timezone = timezone
            before[local], after[local] = local_to_utc(dates.wall[local], zone_named(timezone))
            after[dates.date_only] = before[dates.date_only]  # a day starts once, even if its midnight does not
        else:
            first = int(in_local_time.argmax())
            fault = BadTime("timezone_needed", self.body.time.text(first))
            raise refusal(*fault.parts, int(self.body.row_numbers[first]), self.layout.time_label)
        return before, after

    def _first_row(self, code: int) -> int | None:
        rows = self.body.row_numbers[self.body.time.codes == code]
        return int(rows[0]) if len(rows) else None
