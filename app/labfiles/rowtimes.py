"""The instant of each row, or why it has none."""

import re
from collections.abc import Iterable
from enum import IntEnum

import numpy as np

from app.labfiles.body import Body
from app.labfiles.dates import LOCAL, Dates, read_dates, zone_names
from app.labfiles.layout import Layout
from app.labfiles.reading import Indices, Mask, Problem, ReadOptions, Times, option, refusal
from app.labfiles.times import INVALID, BadTime, local_to_utc, settle_clock_changes, zone_named
from app.labfiles.titles import SUMMARY, offset_in, zone_name_in
from app.times import VALID_FROM, VALID_UNTIL


class Fault(IntEnum):
    NONE = 0
    SUMMARY = 1  # a row of means or limits, which is skipped
    MALFORMED_ROW = 2
    MALFORMED_TIME = 3
    TIME_OUT_OF_RANGE = 4
    FUTURE_TIME = 5
    CLOCK_CHANGE = 6


class RowTimes:
    def __init__(self, body: Body, layout: Layout, sequences: Iterable[Indices], options: ReadOptions) -> None:
        """`sequences` holds the rows whose order may settle a clock change: all of them, or each analyte's."""
        self.body, self.layout = body, layout
        self.timezone: str | None = None  # what local times were read in, if there were any
        texts, codes = body.time.texts, body.time.codes
        dates = read_dates(texts, layout.time_label, options, self._first_row)
        self.form = dates.form

        fault = np.zeros(len(texts), np.int8)
        fault[(dates.wall < VALID_FROM) | (dates.wall >= VALID_UNTIL)] = Fault.TIME_OUT_OF_RANGE
        for code in np.flatnonzero(dates.wall == INVALID):
            fault[code] = Fault.SUMMARY if re.match(SUMMARY, texts[code]) else Fault.MALFORMED_TIME
        before, after = self._instants(dates, fault == Fault.NONE, options.timezone)
        fault[(fault == Fault.NONE) & ((before < VALID_FROM) | (before >= VALID_UNTIL))] = Fault.TIME_OUT_OF_RANGE

        self.time, self.fault = before[codes], fault[codes]
        self.fault[body.ragged & (self.fault != Fault.SUMMARY)] = Fault.MALFORMED_ROW
        if (before != after).any():
            for sequence in sequences:
                rows = sequence[self.fault[sequence] == Fault.NONE]
                self.time[rows], unsettled = settle_clock_changes(self.time[rows], after[codes[rows]])
                self.fault[rows[unsettled]] = Fault.CLOCK_CHANGE
        if options.latest is not None:
            self.fault[(self.fault == Fault.NONE) & (self.time > options.latest)] = Fault.FUTURE_TIME

    def problem(self, at: int) -> Problem:
        fault, row, text = Fault(self.fault[at]), int(self.body.rows[at]), self.body.time.text(at)
        if fault == Fault.MALFORMED_ROW:
            message = f"The row does not have the header's {len(self.layout.header.columns)} cells."
            fix = "Quote any cell that holds the delimiter, such as a decimal comma, and check that the file is whole."
            return Problem("malformed_row", message, fix, row)
        blank = ("malformed_time", "The row has values but no time.", "Give every row its time.")
        code, message, fix = BadTime(fault.name.lower(), text).parts if text else blank
        return Problem(code, message, fix, row, self.layout.time_label)

    def _instants(self, dates: Dates, valid: Mask, timezone: str | None) -> tuple[Times, Times]:
        """Each distinct text in UTC, by the offsets before and after a clock change."""
        local = valid & (dates.offset == LOCAL)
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
            raise refusal(*fault.parts, int(self.body.rows[first]), self.layout.time_label)
        return before, after

    def _first_row(self, code: int) -> int | None:
        rows = self.body.rows[self.body.time.codes == code]
        return int(rows[0]) if len(rows) else None
