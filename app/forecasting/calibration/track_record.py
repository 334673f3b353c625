"""Out-of-sample forecasts in time order: first those held out in training, then those made since."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.forecasting.calibration.blend import Blend
from app.forecasting.forecaster import Estimates
from app.forecasting.history import Floats, Integers


@dataclass(frozen=True)
class TrackRecord:
    """Each table is (origins, steps), and holds the change forecast from that origin's assay, or NaN."""

    slots: Integers
    assays: Floats
    own_past: NDArray[np.float32]  # from the target's assays alone
    blind: NDArray[np.float32]  # with nothing newer than the origin
    informed: NDArray[np.float32]  # with the tags up to the slot that was forecast

    @staticmethod
    def of(slots: Integers, assays: Floats, estimates: Estimates, blend: Blend) -> "TrackRecord":
        """From (origins, steps) estimates."""
        horizons = blend.steps.horizons
        blind = blend.apply(estimates._replace(levels_with_news=estimates.levels), horizons, blindness=1)
        forecasts = estimates.own_past, blind, blend.apply(estimates, horizons, blindness=0)
        return TrackRecord(slots, assays, *((each - assays[:, None]).astype(np.float32) for each in forecasts))

    def first(self, count: int) -> "TrackRecord":
        return TrackRecord(*(column[:count] for column in vars(self).values()))

    def followed_by(self, later: "TrackRecord") -> "TrackRecord":
        earlier = self.first(int(np.searchsorted(self.slots, later.slots[0])))
        return TrackRecord(*map(np.concatenate, zip(vars(earlier).values(), vars(later).values(), strict=True)))

    def changes(self, steps: Integers, blindness: Floats | float, lost_share: float = 0.0) -> Floats:
        """As they would have been for some steps, had a share of the tags' news been unknown, or of the inputs lost.

        The shares are of variances, so each takes its root of the difference between two forecasts.
        """
        informed = self.informed[:, steps].astype(np.float64)
        changes = informed + np.sqrt(blindness) * (self.blind[:, steps] - informed)
        return np.asarray(changes + np.sqrt(lost_share) * (self.own_past[:, steps] - changes))
