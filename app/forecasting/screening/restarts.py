"""Where a training ends when the newest assays follow a long silence."""

import numpy as np

from app.forecasting.history import Integers
from app.forecasting.series import GAP_VALUES, usual_gap
from app.forecasting.training import FEWEST_ASSAYS, training_slots

ASSAYS_TO_JUDGE_BY = GAP_VALUES + FEWEST_ASSAYS
LONG_SILENCE = 100  # usual gaps


def settled(assay_slots: Integers, variables: int) -> Integers:
    """The newest slots with an assay, up to the one at which a training should end.

    A few assays after a long silence are a restart, or have a wrong date. A window that ended at them might hold
    little else, and its model would replace a good one. So training waits until they are enough for a model.
    """
    slots = assay_slots[-ASSAYS_TO_JUDGE_BY:]
    long = min(LONG_SILENCE * usual_gap(slots), training_slots(slots, variables) // 2)
    resumed = np.flatnonzero(np.diff(slots) > long) + 1
    too_few = resumed[(resumed >= FEWEST_ASSAYS) & (len(slots) - resumed < FEWEST_ASSAYS)]
    return slots[: too_few.min(initial=len(slots))]
