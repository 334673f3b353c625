"""How good some forecasts were, beside repeating the last value."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.history import Floats

# When forecasts are clearly worse than a rival's. It is asked at every forecast, so a false alarm must be rare.
JUDGED_ORIGINS = 100
SMALLEST_LOSS = 0.1  # of the rival's error; less is not worth a warning
STANDARD_ERRORS = 3
FEWEST_JUDGED = 30  # to estimate a standard error from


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
    skill: float | None = None


@dataclass(frozen=True)
class HeldOutScores:
    """The figures of `Scores` that a model keeps for one step ahead."""

    horizon: int
    count: int
    mae: float | None
    rmse: float | None
    bias: float | None
    coverage: float | None
    last_value_mae: float | None
    last_value_rmse: float | None

    @property
    def skill(self) -> float | None:
        return skill(self.mae, self.last_value_mae)


def score(
    actual: Floats, value: Floats, last_value: Floats, lower: Floats | float = np.nan, upper: Floats | float = np.nan
) -> Scores:
    """Score the forecasts that have both a value and an assay. The arrays broadcast together, and NaN is "absent"."""
    table = np.array(np.broadcast_arrays(actual, value, last_value, lower, upper))
    actual, value, last_value, lowers, uppers = table[:, ~np.isnan(actual + value + last_value)]
    if not len(actual):
        return Scores()
    errors, last_value_errors = value - actual, last_value - actual
    mae, last_value_mae = float(np.abs(errors).mean()), float(np.abs(last_value_errors).mean())
    relative = np.abs(errors / actual) if actual.all() else None
    return Scores(
        count=len(actual),
        mae=mae,
        rmse=_rms(errors),
        bias=float(errors.mean()),
        e_max=None if relative is None else float(relative.max()),
        e_rms=None if relative is None else _rms(relative),
        coverage=coverage(actual, lowers, uppers),
        last_value_mae=last_value_mae,
        last_value_rmse=_rms(last_value_errors),
        skill=skill(mae, last_value_mae),
    )


def skill(mae: float | None, last_value_mae: float | None) -> float | None:
    """The share of the last value's error that was saved: 0 is no better, and 1 is perfect. None if it had none."""
    return 1 - mae / last_value_mae if mae is not None and last_value_mae else None


def coverage(actual: Floats, lower: Floats, upper: Floats) -> float | None:
    """The share of values within their bounds, among those that have both. None if none has."""
    judged = ~(np.isnan(actual) | np.isnan(lower) | np.isnan(upper))
    within = (lower <= actual) & (actual <= upper)
    return float(within[judged].mean()) if judged.any() else None


def clearly_worse(errors: Floats, rival_errors: Floats) -> bool:
    """Whether the newest errors exceed a rival's by enough to matter, and by more than chance. NaN is left out."""
    ours, theirs = np.abs(errors[-JUDGED_ORIGINS:]), np.abs(rival_errors[-JUDGED_ORIGINS:])
    excess = (ours - theirs)[~np.isnan(ours - theirs)]
    if len(excess) < FEWEST_JUDGED:
        return False
    by_chance = STANDARD_ERRORS * excess.std(ddof=1) * np.sqrt(len(excess))
    return bool(excess.sum() > max(SMALLEST_LOSS * np.nansum(theirs), by_chance))


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.square(errors).mean()))
