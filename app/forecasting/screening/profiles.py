"""What training saw of each variable, by which later values are judged."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.history import Flags, Floats, History, Integers
from app.forecasting.screening.runs import NEVER, freezing_run
from app.forecasting.screening.slips import never_near_zero
from app.forecasting.series import usual_gap

FAMILIAR_ASSAYS = 800  # the newest; they are what the soft sensor is fitted on
RARE_SHARE = 0.01  # of a variable's values at each end were too few to learn from


@dataclass(frozen=True)
class Habits:
    """What the screen needs to know of each variable."""

    is_tag: Flags
    zero_is_shutdown: Flags
    freezing_runs: Integers

    def of(self, columns: list[int]) -> "Habits":
        return Habits(*(each[columns] for each in vars(self).values()))


def learn_habits(window: History) -> Habits:
    tags = [not variable.is_target for variable in window.variables]
    columns = list(zip(tags, window.values.T, strict=True))
    return Habits(
        is_tag=np.array(tags),
        zero_is_shutdown=np.array([not is_tag and never_near_zero(column) for is_tag, column in columns]),
        freezing_runs=np.array([freezing_run(column) if is_tag else NEVER for is_tag, column in columns]),
    )


@dataclass(frozen=True)
class Ranges:
    """Each variable's pace, and its values while the target was being assayed."""

    gaps: Integers  # the usual slots between values
    lowest: Floats
    highest: Floats
    count: int  # of the assays behind them


def learn_ranges(screened: History) -> Ranges:
    """The target is the first column."""
    assayed = screened.measured(screened.names[0])[-FAMILIAR_ASSAYS:]
    gaps, ends = [], []
    for name in screened.names:
        rows = screened.measured(name)
        at_assays = screened.column(name)[rows[np.maximum(np.searchsorted(rows, assayed, side="right") - 1, 0)]]
        gaps.append(usual_gap(rows))
        ends.append(np.quantile(at_assays, [RARE_SHARE, 1 - RARE_SHARE], method="nearest"))
    lowest, highest = np.transpose(ends)
    return Ranges(np.array(gaps), lowest, highest, len(assayed))
