"""How a model guards itself between trainings, by its own newest errors one step ahead.

Each function gives a share for each of a run of origins, from the origins before it alone. `came` is the change from
each origin but the last to the next assay, or NaN; the forecasts are changes too.
"""

import numpy as np

from app.forecasting.history import Floats
from app.forecasting.series import fading

WATCHED_ASSAYS = 40
BENEFIT_OF_DOUBT = 2.0
TOLERATED_LOSS = 0.1


def doubt_in_inputs(came: Floats, alone: Floats, full: Floats, disagreement: float) -> Floats:
    """The least-squares share of the own-past forecast, shrunk towards zero.

    It stays near zero while the inputs help, and rises when one of them breaks or loses its meaning.
    """
    apart = np.where(np.isnan(came), np.nan, (alone - full)[:-1])
    agreement, size = _lately(apart * (came - full[:-1]), 0.1), _lately(apart**2, 0.1)
    return np.asarray(np.clip(agreement / (size + BENEFIT_OF_DOUBT * disagreement + 1e-18), 0, 1))


def lean_on_last_value(came: Floats, changes: Floats) -> Floats:
    """The (origins, horizon) share of each change to give up, once the last value has lately done clearly better.

    Errors one step ahead say less about later steps, so the share falls with the horizon.
    """
    ours, last_values = _lately(np.abs(came - changes[:-1, 0]), 0.06), _lately(np.abs(came), 0.06)
    share = np.clip(4 * ((ours - last_values) / (ours + 1e-12) - TOLERATED_LOSS), 0, 1)
    return np.asarray(share[:, None] / np.sqrt(np.arange(1, changes.shape[1] + 1)))


def _lately(values: Floats, rate: float) -> Floats:
    """At each origin, the running mean of the values of earlier origins, with NaN as zero."""
    earlier = np.append(0, np.where(np.isnan(values), 0, values))
    return np.asarray(np.convolve(earlier, fading(rate, WATCHED_ASSAYS))[: len(earlier)], dtype=np.float64)
