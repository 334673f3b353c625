"""Which assays a forecast is not scored against. The live record and the backtest share these rules."""

from typing import Literal

import numpy as np

from app.forecasting import repeats, suspects
from app.forecasting.history import Flags, Floats

# Live figures mean something from this many forecasts on. With fewer, one assay can swing the skill by tens of points.
FEWEST_LIVE_FORECASTS = 20

Reason = Literal["suspect", "zero", "repeat"]


def left_out(assays: Floats) -> dict[Reason, Flags]:
    """The slots of a target whose value is no new measurement of a running plant, by the reason.

    A forecast is left out if it is for such a slot, or from one: repeating a slip would be too easy to beat.
    """
    suspect = suspects(assays)
    return {"suspect": suspect & (assays != 0), "zero": suspect & (assays == 0), "repeat": repeats(assays) & ~suspect}


def is_left_out(assays: Floats) -> Flags:
    return np.asarray(np.any(list(left_out(assays).values()), axis=0))
