"""How good some forecasts were, beside repeating the last value."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.history import Floats


@dataclass(frozen=True)
class Scores:
    """A figure is None where it is not defined."""

    count: int = 0
    mae: float | None = None
    rmse: float | None = None
    bias: float | None = None  # forecast minus assay
    e_max: float | None = None  # the largest relative error; None if an assay is zero
    e_rms: float | None = None  # the root mean square of the relative errors; likewise
    coverage: float | None = None  # among the forecasts that have an interval
    last_value_mae: float | None = None
    last_value_rmse: float | None = None
    skill: float | None = None  # 1 − mae / last_value_mae


def score(actual: Floats, value: Floats, last_value: Floats, lower: Floats, upper: Floats) -> Scores:
    """Score the forecasts that have both a value and an assay. The arrays broadcast together, and NaN is "absent"."""
    table = np.array(np.broadcast_arrays(actual, value, last_value, lower, upper))
    actual, value, last_value, lower, upper = table[:, ~np.isnan(actual + value + last_value)]
    if not len(actual):
        return Scores()
    errors, naive = value - actual, last_value - actual
    mae, last_value_mae = float(np.abs(errors).mean()), float(np.abs(naive).mean())
    relative = np.abs(errors / actual) if actual.all() else None
    covered = ((lower <= actual) & (actual <= upper))[~np.isnan(lower) & ~np.isnan(upper)]
    return Scores(
        count=len(actual),
        mae=mae,
        rmse=_rms(errors),
        bias=float(errors.mean()),
        e_max=None if relative is None else float(relative.max()),
        e_rms=None if relative is None else _rms(relative),
        coverage=float(covered.mean()) if len(covered) else None,
        last_value_mae=last_value_mae,
        last_value_rmse=_rms(naive),
        skill=1 - mae / last_value_mae if last_value_mae else None,
    )


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.square(errors).mean()))
