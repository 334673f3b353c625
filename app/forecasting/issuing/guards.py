"""How a model guards itself between trainings, by its newest errors one step ahead."""

from typing import NamedTuple

import numpy as np

from app.forecasting.calibration.track_record import TrackRecord
from app.forecasting.history import Floats
from app.forecasting.series import TINY, exponential_weights

WATCHED_ASSAYS = 40  # older ones would weigh little

INPUT_RATE = 0.1  # about ten assays, as a broken input must be dropped soon
SHRINKAGE = 2.0  # the two forecasts must differ this many times more than usual for half of the share to count
CHANCE_SHARE = 0.03  # a smaller share is noise, and would blur a forecast that is nearly exact

LAST_VALUE_RATE = 0.06  # slower, as the last value often wins a few in a row by chance
TOLERATED_LOSS = 0.1  # of our error is put down to chance
LEAN_SLOPE = 4  # so the last value takes over wholly when it would save a further quarter
LEAN_DECAY = 1.5  # the power by which that share falls with the steps, as one step says little about the later ones


class GuardShares(NamedTuple):
    """For each horizon, how far the forecast is moved to a plainer one."""

    own_past: Floats
    last_value: Floats


def guard_shares(
    record: TrackRecord, observed: Floats, held_out: int, steps_ahead: Floats, blindness: Floats
) -> GuardShares:
    """`observed` is the change from each origin's assay to the next, or NaN. The first origins were `held_out`.

    Each horizon goes by the forecasts that were as blind to the tags as it is.
    """
    # All that follows is worked out twice: for a blindness of 0, and of 1.
    forecasts = np.array([record.informed[:, 0], record.blind[:, 0]], dtype=np.float64)
    differences, errors = record.own_past[:, 0] - forecasts, observed - forecasts
    held_out = min(held_out, len(observed) - 1)  # the newest origin has no forecast in the record
    usual_difference = (differences[:, :held_out] ** 2).sum(axis=1) / max(held_out, 1)

    watched = np.flatnonzero(~np.isnan(observed))
    ages = len(observed) - 2 - watched  # 0 for the origin before the newest, which is the last to have an outcome
    watched, ages = watched[ages < WATCHED_ASSAYS], ages[ages < WATCHED_ASSAYS]
    quick, slow = (exponential_weights(rate, WATCHED_ASSAYS)[ages] for rate in (INPUT_RATE, LAST_VALUE_RATE))
    observed, differences, errors = observed[watched], differences[:, watched], errors[:, watched]

    # The least-squares share of the own past's forecast, shrunk towards zero. It stays there while the inputs help,
    # and rises when one of them breaks or loses its meaning.
    to_own_past = (differences * errors) @ quick / (differences**2 @ quick + SHRINKAGE * usual_difference + TINY)
    to_own_past = (to_own_past - CHANCE_SHARE) / (1 - CHANCE_SHARE)

    our_error = np.abs(errors) @ slow
    to_last_value = LEAN_SLOPE * ((our_error - np.abs(observed) @ slow) / (our_error + TINY) - TOLERATED_LOSS)
    return GuardShares(
        own_past=np.interp(blindness, [0, 1], to_own_past.clip(0, 1)),
        last_value=np.interp(blindness, [0, 1], to_last_value.clip(0, 1)) / np.maximum(steps_ahead, 1) ** LEAN_DECAY,
    )
