"""Working units: the target about its median, where 1 is about the largest passing upset seen in training."""

from dataclasses import dataclass, replace

import numpy as np

from app.forecasting.history import Floats
from app.forecasting.series import largest_upset, median_if_skewed

# So that one wild assay rules no forecast, it is kept within so many working units of the median of so many assays.
FURTHEST_ASSAY, BOUNDING_ASSAYS = 4.5, 3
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
    def usual_unit(self) -> float:
        """One working unit in the target's own units, at its median."""
        return self.unit * float(np.hypot(self.centre, self.log_above)) if self.log_above else self.unit

    @property
    def _log_centre(self) -> float:
        return float(np.arcsinh(self.centre / self.log_above))


def learn_target_scale(target: Floats) -> TargetScale:
    """Choose the scale for a target from its values on the grid."""
    measured = target[~np.isnan(target)]
    centred = TargetScale(centre=float(np.median(measured)), unit=1.0, log_above=median_if_skewed(measured))
    return replace(centred, unit=largest_upset(centred.to_working(measured)) or 1.0)
