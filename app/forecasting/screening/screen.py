"""The screen that training and forecasting share: doubtful values out, and the target at one level."""

from dataclasses import dataclass, replace

import numpy as np

from app.forecasting.history import Flags, Floats, History, Integers
from app.forecasting.screening.profiles import Habits
from app.forecasting.screening.runs import frozen, repeats
from app.forecasting.screening.shifts import CONFIRMING_VALUES, Shift, at_one_level, find_shifts
from app.forecasting.screening.slips import LARGEST, still_suspect
from app.forecasting.series import usual_gap

FEWEST_LEFT = 8  # assays; with fewer, the repeats stay, since a model must be fitted on something
CAUSE_GAPS = 8  # between assays; a tag that shifted so shortly before the target may be why


@dataclass(frozen=True)
class Screened:
    history: History  # without what was set aside
    suspect: Flags  # (slots, variables)
    repeated: Flags  # likewise: the target's repeats, and the frozen tags
    shift_rows: Integers  # where the target stepped or changed its unit
    later_shifts: list[Shift]  # those since the slot at whose level it is shown
    never_negative: bool

    def at_present_level(self, values: Floats) -> Floats:
        for shift in self.later_shifts:
            values = shift.apply(values)
        return values


def screen(history: History, habits: Habits, level_of: int, upset_seen: float = 0.0) -> Screened:
    """The target, in the first column, is shown as if it had always been at the level known in slot `level_of`."""
    values = history.values.clip(-LARGEST, LARGEST)
    suspect = still_suspect(values, habits.is_tag, habits.zero_is_shutdown)
    values[suspect] = np.nan
    repeated = frozen(values, habits.freezing_runs)
    values[repeated] = np.nan
    repeated[:, 0] = repeats(values[:, 0])
    if np.count_nonzero(~np.isnan(values[:, 0]) & ~repeated[:, 0]) >= FEWEST_LEFT:
        values[repeated[:, 0], 0] = np.nan

    history = replace(history, values=values)
    rows = history.measured(history.names[0])
    assays = values[rows, 0]
    shifts = _not_caused_by_tags(find_shifts(assays, upset_seen), history, rows)
    # A training that had seen too few assays of a shift to confirm it was still at the old level.
    anchor = int(np.searchsorted(rows, level_of - history.first_slot, side="right")) - CONFIRMING_VALUES
    values[rows, 0] = at_one_level(assays, shifts, anchor)
    return Screened(
        history,
        suspect,
        repeated,
        shift_rows=rows[[shift.start for shift in shifts]],
        later_shifts=[shift for shift in shifts if shift.start > anchor],
        never_negative=bool((assays >= 0).all()),
    )


def _not_caused_by_tags(shifts: list[Shift], history: History, rows: Integers) -> list[Shift]:
    """The models must see a shift that a tag may have caused, to learn from it and to foresee the way back."""
    if not shifts:
        return shifts
    causes = np.zeros(len(history.values), dtype=bool)
    for name in (variable.name for variable in history.variables if not variable.is_target):
        read = history.measured(name)
        causes[read[[shift.start for shift in find_shifts(history.column(name)[read])]]] = True
    reach = CAUSE_GAPS * usual_gap(rows)
    return [
        shift
        for shift in shifts
        if shift.changes_unit or not causes[max(rows[shift.start - 1] - reach, 0) : rows[shift.start] + 1].any()
    ]
