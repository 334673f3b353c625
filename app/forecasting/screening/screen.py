"""The screen that training and forecasting share: suspect values out, and the target at one level."""

from dataclasses import dataclass, replace

import numpy as np

from app.forecasting.history import Flags, Floats, History
from app.forecasting.screening.shifts import Shift, at_one_level, find_shifts
from app.forecasting.screening.slips import without_suspects

CAUSE_GAPS = 8  # between assays; a tag that shifted so shortly before the target may be why
UNIT_FACTOR = 2  # a shift that multiplies the target by more, or divides it, is no tag's doing


@dataclass(frozen=True)
class Screened:
    history: History
    later_shifts: list[Shift]  # of the target, since the slot at whose level it is shown

    def at_present_level(self, values: Floats) -> Floats:
        for shift in self.later_shifts:
            values = shift.apply(values)
        return values


def screen(history: History, zero_is_shutdown: Flags, gap: int, level_of: int) -> Screened:
    """The target, which is the first column, is shown as if it had always been at its level in slot `level_of`."""
    history = replace(history, values=without_suspects(history.values, zero_is_shutdown))
    rows = history.measured(history.names[0])
    assays = history.values[rows, 0]
    shifts = find_shifts(assays)
    if shifts:
        # The models must see a shift that a tag may have caused, to learn from it and to foresee the way back.
        causes = _shifts_of_tags(history)
        shifts = [
            shift
            for shift in shifts
            if not 1 / UNIT_FACTOR < shift.factor < UNIT_FACTOR
            or not ((causes <= rows[shift.start]) & (causes > rows[shift.start - 1] - CAUSE_GAPS * gap)).any()
        ]
    anchor = int(np.searchsorted(rows, level_of - history.first_slot, side="right")) - 1
    history.values[rows, 0] = at_one_level(assays, shifts, anchor)
    return Screened(history, [shift for shift in shifts if shift.start > anchor])


def _shifts_of_tags(history: History) -> Floats:
    """The rows in which any tag shifted."""
    starts = []
    for variable in history.variables:
        if not variable.is_target:
            rows = history.measured(variable.name)
            starts += [rows[shift.start] for shift in find_shifts(history.column(variable.name)[rows])]
    return np.array(starts)
