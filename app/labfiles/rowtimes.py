"""The instant of each row, or why it has none."""

import re
from collections.abc import Iterable
from enum import IntEnum

import numpy as np

from app.labfiles.body import Body
from app.labfiles.dates import INVALID, LOCAL, read_dates
from app.labfiles.layout import Layout
from app.labfiles.reading import Indices, Problem, ReadOptions, refusal
from app.labfiles.times import EARLIEST, END, BadTime, local_to_utc, settle_clock_changes, zone_named
from app.labfiles.titles import SUMMARY, offset_in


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
        texts, codes = body.time.texts, body.time.codes
        dates = read_dates(texts, layout.time_title, options, self._first_row)
        self.form, self.timezone = dates.form, None

        fault = np.zeros(len(texts), np.int8)
        fault[(dates.wall < EARLIEST) | (dates.wall >= END)] = Fault.TIME_OUT_OF_RANGE
        for code in np.flatnonzero(dates.wall == INVALID):
            fault[code] = Fault.SUMMARY if re.match(SUMMARY, texts[code]) else Fault.MALFORMED_TIME

        local = (dates.offset == LOCAL) & (fault == Fault.NONE)
        before = np.where(fault == Fault.NONE, dates.wall, 0) - np.where(dates.offset == LOCAL, 0, dates.offset)
        after = before.copy()
        stated = offset_in(" ".join(layout.titles[column] + " " + layout.units[column] for column in layout.time))
        if local.any() and stated is not None:
            self.timezone = "as in the header"
            before[local] = after[local] = dates.wall[local] - stated
        elif local.any() and options.timezone:
            self.timezone = options.timezone
            before[local], after[local] = local_to_utc(dates.wall[local], zone_named(options.timezone))
            after[dates.date_only] = before[dates.date_only]  # a day starts once, even if its midnight does not
        elif local.any() and (needy := local[codes]).any():
            first = int(needy.argmax())
            raise refusal(
                *BadTime("timezone_needed", texts[codes[first]]).parts, int(body.rows[first]), layout.time_title
            )

        self.time, self.fault = before[codes], fault[codes]
        self.fault[body.ragged & (self.fault != Fault.SUMMARY)] = Fault.MALFORMED_ROW
        if (before != after).any():
            for rows in sequences:
                rows = rows[self.fault[rows] == Fault.NONE]
                self.time[rows], unsettled = settle_clock_changes(self.time[rows], after[codes[rows]])
                self.fault[rows[unsettled]] = Fault.CLOCK_CHANGE
        self.fault[(self.fault == Fault.NONE) & ((self.time < EARLIEST) | (self.time >= END))] = Fault.TIME_OUT_OF_RANGE
        if options.latest is not None:
            self.fault[(self.fault == Fault.NONE) & (self.time > options.latest)] = Fault.FUTURE_TIME

    def problem(self, at: int) -> Problem:
        fault, row = Fault(self.fault[at]), int(self.body.rows[at])
        if fault == Fault.MALFORMED_ROW:
            message = f"The row does not have the header's {len(self.layout.titles)} cells."
            return Problem(
                "malformed_row", message, "Quote cells that hold the delimiter, and check that the file is whole.", row
            )
        text = self.body.time.texts[self.body.time.codes[at]]
        if not text:
            return Problem(
                "malformed_time",
                "The row has values but no time.",
                "Give every row its time.",
                row,
                self.layout.time_title,
            )
        return Problem(*BadTime(fault.name.lower(), text).parts, row, self.layout.time_title)

    def _first_row(self, code: int) -> int | None:
        rows = self.body.rows[self.body.time.codes == code]
        return int(rows[0]) if len(rows) else None
