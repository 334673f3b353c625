"""How a model guards itself between trainings, by its newest errors one step ahead.

Each argument is a change from an origin's assay, for a run of origins. `observed` is NaN where no assay came.
"""

import numpy as np

from app.forecasting.history import Floats
from app.forecasting.series import TINY, exponential_weights

WATCHED_ASSAYS = 40  # older ones would weigh little

INPUT_RATE = 0.1  # about ten assays, as a broken input must be dropped soon
SHRINKAGE = 2.0  # the two forecasts must differ this many times more than usual for half of the share to count

LAST_VALUE_RATE = 0.06  # slower, as the last value often wins a few in a row by chance
TOLERATED_LOSS = 0.1  # of our error is put down to chance
LEAN_SLOPE = 4  # so the last value takes over wholly when it would save a further quarter
LEAN_DECAY = 1.5  # the power by which that share falls with the steps, as one step says little about the later ones


def own_past_share(observed: Floats, own_past: Floats, ours: Floats, held_out: int) -> float:
    """The least-squares share of the own-past forecast in a blend with ours, shrunk towards zero.

    It stays near zero while the inputs help, and rises when one of them breaks or loses its meaning. The first
    `held_out` origins tell how far the two usually differ.
    """
    differences = np.where(np.isnan(observed), np.nan, own_past - ours)
    usual = float(np.mean((own_past - ours)[:held_out] ** 2))
    covariance = _recent_mean(differences * (observed - ours), INPUT_RATE)
    return min(max(covariance / (_recent_mean(differences**2, INPUT_RATE) + SHRINKAGE * usual + TINY), 0), 1)


def last_value_share(observed: Floats, ours: Floats, steps_ahead: Floats) -> Floats:
    """The share of each forecast change to give up, once the last value has lately done clearly better."""
    our_error = _recent_mean(np.abs(observed - ours), LAST_VALUE_RATE)
    loss = 1 - _recent_mean(np.abs(observed), LAST_VALUE_RATE) / our_error if our_error else 0
    return np.asarray(np.clip(LEAN_SLOPE * (loss - TOLERATED_LOSS), 0, 1) / np.maximum(steps_ahead, 1) ** LEAN_DECAY)


def _recent_mean(values: Floats, rate: float) -> float:
    """The running mean before the newest origin, with NaN as zero."""
    newest_first = values[-2::-1][:WATCHED_ASSAYS]
    return float(np.nansum(newest_first * exponential_weights(rate, WATCHED_ASSAYS)[: len(newest_first)]))
