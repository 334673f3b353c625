"""How a model guards itself between trainings, by its own newest errors one step ahead.

Each function gives a share for each of a run of origins, from the origins before it alone. `observed` is the change
from each origin but the last to the next assay, or NaN; the forecasts are changes too.
"""

import numpy as np

from app.forecasting.history import Floats
from app.forecasting.series import exponential_weights

WATCHED_ASSAYS = 40  # each is forecast again with every forecast, and older ones would weigh little

INPUT_RATE = 0.1  # about ten assays, as a broken input must be dropped soon
SHRINKAGE = 2.0  # the two fits must differ this many times more than in training for half of the share to count

LAST_VALUE_RATE = 0.06  # slower, as the last value often wins a few in a row by chance
TOLERATED_LOSS = 0.1  # of our error is put down to chance
LEAN_SLOPE = 4  # so the last value takes over wholly when it would save a further quarter


def own_past_share(observed: Floats, own: Floats, full: Floats, disagreement: float) -> Floats:
    """The least-squares share of the own-past forecast in a blend with the full one, shrunk towards zero.

    It stays near zero while the inputs help, and rises when one of them breaks or loses its meaning.
    """
    differences = np.where(np.isnan(observed), np.nan, (own - full)[:-1])
    covariance = _recent_mean(differences * (observed - full[:-1]), INPUT_RATE)
    variance = _recent_mean(differences**2, INPUT_RATE)
    return np.asarray(np.clip(covariance / (variance + SHRINKAGE * disagreement + 1e-18), 0, 1))


def last_value_share(observed: Floats, changes: Floats) -> Floats:
    """The (origins, horizon) share of each change to give up, once the last value has lately done clearly better.

    Errors one step ahead say less about later steps, so the share falls with the horizon.
    """
    our_error = _recent_mean(np.abs(observed - changes[:-1, 0]), LAST_VALUE_RATE)
    last_value_error = _recent_mean(np.abs(observed), LAST_VALUE_RATE)
    loss = (our_error - last_value_error) / (our_error + 1e-12)
    share = np.clip(LEAN_SLOPE * (loss - TOLERATED_LOSS), 0, 1)
    return np.asarray(share[:, None] / np.sqrt(np.arange(1, changes.shape[1] + 1)))


def _recent_mean(values: Floats, rate: float) -> Floats:
    """At each origin, the running mean of the values of earlier origins, with NaN as zero."""
    earlier = np.append(0, np.where(np.isnan(values), 0, values))
    return np.asarray(np.convolve(earlier, exponential_weights(rate, WATCHED_ASSAYS))[: len(earlier)], dtype=np.float64)
