"""The soft sensor's kernel: how alike two assays are expected to be, given their tags and the time between them.

With z the weighted attributes and t the time in usual gaps between assays, it is the sum of

    z·z′                                   a linear response to the tags
    z·z′ · gain_drift² · exp(−Δt / τ)      the drift of that response's gains
    curvature² · exp(−‖z − z′‖² / width²)  a curved response
    three kernels in Δt alone              what no tag explains: a passing upset, a slow drift and a smooth swing

and of a constant for the bias, and the lab's noise. The target is in units of its own spread.

An LS-SVM with this kernel is the mean of a Gaussian process with it as the covariance, which is how it is tuned.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.forecasting.history import Floats, Integers
from app.forecasting.lssvm import rbf_kernel

BIAS_VARIANCE = 100.0  # as good as free, like the bias of any LS-SVM
SMALLEST_NOISE = 1e-6  # as a variance; it keeps the kernel matrix positive definite
OUTLIER = 2.0  # standard deviations of surprise, beyond which an assay counts for less


@dataclass(frozen=True)
class Settings:
    """The sizes, as standard deviations, and the times."""

    noise: float
    curvature: float
    width: float
    gain_drift: float
    gain_drift_time: float
    upset: float
    upset_time: float
    drift: float
    drift_time: float
    swing: float
    swing_time: float


class Distances(NamedTuple):
    """The times between two sets of slots. Few are distinct, so functions of time are worked out once for each."""

    distinct: Floats  # in usual gaps
    places: Integers  # of each pair's time among them

    @staticmethod
    def between(slots: Integers, others: Integers, gap: int) -> "Distances":
        apart = np.abs(slots[:, None] - others)
        occurs = np.bincount(apart.ravel()) > 0
        return Distances(np.flatnonzero(occurs) / gap, (occurs.cumsum() - 1)[apart])


class TimeKernels(NamedTuple):
    gain_drift: Floats
    upset: Floats
    drift: Floats
    swing: Floats

    @staticmethod
    def at(times: Floats, settings: Settings) -> "TimeKernels":
        swings = times / settings.swing_time
        return TimeKernels(
            gain_drift=settings.gain_drift**2 * np.exp(-times / settings.gain_drift_time),
            upset=settings.upset**2 * np.exp(-times / settings.upset_time),
            drift=settings.drift**2 * np.exp(-times / settings.drift_time),
            swing=settings.swing**2 * (1 + swings + swings**2 / 3) * np.exp(-swings),  # Matérn 5/2
        )

    @property
    def unexplained(self) -> Floats:
        return self.upset + self.drift + self.swing + BIAS_VARIANCE


@dataclass(frozen=True)
class Kernel:
    weights: Floats  # of the attributes
    settings: Settings

    def curved(self, inputs: Floats, others: Floats) -> Floats:
        return self.settings.curvature**2 * rbf_kernel(inputs, others, self.settings.width)

    def between(self, inputs: Floats, others: Floats, distances: Distances) -> Floats:
        """The kernel matrix of two tables of weighted attributes, without the noise."""
        in_time = TimeKernels.at(distances.distinct, self.settings)
        linear = inputs @ others.T * (1 + in_time.gain_drift)[distances.places]
        return np.asarray(linear + self.curved(inputs, others) + in_time.unexplained[distances.places])

    @property
    def noise(self) -> float:
        """As a variance, where `settings.noise` is a standard deviation."""
        return self.settings.noise**2 + SMALLEST_NOISE


def discounting_outliers(covariance: Floats, assays: Floats) -> Floats:
    """The covariance with more noise for each assay that was too great a surprise, as in a weighted LS-SVM.

    With covariance = LLᵀ, the surprises are L⁻¹·assays: what each adds to the assays before it, in standard deviations.
    """
    # The factor of the covariance with the assays as a further row has the surprises as its last row.
    count = len(assays)
    bordered = np.empty((count + 1, count + 1))
    bordered[:count, :count], bordered[count, :count], bordered[count, count] = covariance, assays, np.finfo(float).max
    bordered[:count, count] = assays
    factor = np.linalg.cholesky(bordered)
    excess = np.maximum(np.abs(factor[count, :count]) / OUTLIER - 1, 0)
    return np.asarray(covariance + np.diag(factor.diagonal()[:count] ** 2 * excess))
