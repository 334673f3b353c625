"""Working units: the target about its median, where 1 is about the largest passing upset seen in training."""

from dataclasses import dataclass, replace

import numpy as np

from app.forecasting.auto.level_shifts import level_before
from app.forecasting.history import Floats
from app.forecasting.series import median_if_skewed

UPSET_QUANTILE = 0.998  # nearly the largest, so that one wild assay in 500 does not set the unit
SMALLEST_UNIT = 2  # in mean changes between assays, for a smooth target that has no passing upsets
LARGEST_EXPONENT = 99  # keeps sinh finite


@dataclass(frozen=True)
class TargetScale:
    """Linear, or asinh(y / `log_above`) for a right-skewed target, which is logarithmic well above that value."""

    centre: float
    unit: float
    log_above: float  # zero for the linear scale

    def to_working(self, values: Floats) -> Floats:
        if self.log_above:
            return np.asarray((np.arcsinh(values / self.log_above) - self._log_centre) / self.unit)
        return (values - self.centre) / self.unit

    def from_working(self, values: Floats) -> Floats:
        if self.log_above:
            exponents = np.clip(values * self.unit + self._log_centre, -LARGEST_EXPONENT, LARGEST_EXPONENT)
            return np.asarray(self.log_above * np.sinh(exponents))
        return values * self.unit + self.centre

    @property
    def _log_centre(self) -> float:
        return float(np.arcsinh(self.centre / self.log_above))


def learn_target_scale(target: Floats) -> TargetScale:
    """Choose the scale for a target from its values on the grid."""
    measured = target[~np.isnan(target)]
    centred = TargetScale(centre=float(np.median(measured)), unit=1.0, log_above=median_if_skewed(measured))
    assays = centred.to_working(measured)
    # A passing upset stands out from the assays on both sides of it. A level shift does not, so it raises no bar.
    before, after = level_before(assays), level_before(assays[::-1])[::-1]
    upsets = np.minimum(np.abs(assays - before), np.abs(assays - after))
    mean_change = float(np.abs(np.diff(assays)).mean())
    unit = max(float(np.quantile(upsets, UPSET_QUANTILE)), SMALLEST_UNIT * mean_change)
    return replace(centred, unit=unit or 1.0)
