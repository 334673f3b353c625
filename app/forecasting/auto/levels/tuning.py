"""Tunes the soft sensor's kernel: the weights and settings under which the assays are most probable.

Each has a log-normal prior, so that a few assays move it little and many move it far. With covariance K and
α = K⁻¹y, the log-probability falls along the logarithm θ of any of them at the rate Σ (K⁻¹ − ααᵀ) ∘ ∂K/∂θ / 2.
"""

from dataclasses import astuple, dataclass

import numpy as np

from app.forecasting.auto.levels.kernel import OUTLIER, Distances, Kernel, Settings, TimeKernels
from app.forecasting.history import Floats

# The priors' medians. A plant is first taken to wander on all time scales, with gains that drift as it does.
USUAL = Settings(
    noise=0.2,
    curvature=0.4,
    width=0.7,
    gain_drift=0.8,
    gain_drift_time=30,
    upset=0.4,
    upset_time=3,
    drift=0.4,
    drift_time=60,
    swing=0.4,
    swing_time=4,
)
# The priors' standard deviations, in logarithms. Plants differ most in their noise and in how they wander.
LOOSE, FIRM = 1.2, 0.7
SPREADS = Settings(LOOSE, FIRM, FIRM, FIRM, FIRM, LOOSE, LOOSE, LOOSE, LOOSE, LOOSE, LOOSE)

# Resilient propagation: a step grows while its gradient keeps its sign, and shrinks when that turns.
ROUNDS = 12
FIRST_STEP, LONGEST_STEP = 0.35, 0.8  # in the prior's standard deviations
GROWTH, SHRINKAGE = 1.3, 0.5
GENTLE_SLOPE = 0.5  # nats a standard deviation, at which a step is halved, so that it ends softly
TRUSTING_ROUNDS = 4  # until the fit is close, a large error says nothing against an assay


@dataclass(frozen=True)
class WeightPrior:
    """An attribute's weight is its median times the factors that it shares with others, such as its tag's."""

    medians: Floats  # (attributes,)
    factors: Floats  # (attributes, factors): the standard deviation of each factor's logarithm, where it applies


def tune(table: Floats, distances: Distances, assays: Floats, prior: WeightPrior) -> Kernel:
    """`table` is (assays, attributes)."""
    usual, spreads = np.array(astuple(USUAL)), np.array(astuple(SPREADS))

    def kernel_at(position: Floats) -> Kernel:
        of_settings, of_factors = np.split(position, [len(usual)])
        settings = Settings(*(usual * np.exp(spreads * of_settings)).tolist())
        return Kernel(prior.medians * np.exp(prior.factors @ of_factors), settings)

    position, last_slope = np.zeros((2, len(usual) + prior.factors.shape[1]))
    steps, noisiness = np.full(len(position), FIRST_STEP), np.ones(len(assays))
    for number in range(ROUNDS):
        slopes = slopes_at(kernel_at(position), table, distances, assays, noisiness)
        slope = np.append(spreads * astuple(slopes.settings), slopes.weights @ prior.factors) + position
        steps *= np.select([slope * last_slope > 0, slope * last_slope < 0], [GROWTH, SHRINKAGE], 1)
        steps = np.minimum(steps, LONGEST_STEP)
        position, last_slope = position - steps * slope / (np.abs(slope) + GENTLE_SLOPE), slope
        if number >= TRUSTING_ROUNDS:
            noisiness = np.maximum(np.sqrt(noisiness) * np.abs(slopes.left_out_errors) / OUTLIER, 1)
    return kernel_at(position)


@dataclass(frozen=True)
class Slopes:
    """How fast the assays' log-probability falls along the logarithm of each setting and weight."""

    settings: Settings
    weights: Floats
    left_out_errors: Floats  # of each assay, estimated from all the others, in standard deviations


def slopes_at(kernel: Kernel, table: Floats, distances: Distances, assays: Floats, noisiness: Floats) -> Slopes:
    """`noisiness` multiplies the variance of each assay's noise."""
    settings, inputs, times = kernel.settings, table * kernel.weights, distances.distinct
    in_time = TimeKernels.at(times, settings)
    linear, gains = inputs @ inputs.T, (1 + in_time.gain_drift)[distances.places]
    curved = kernel.curved(inputs, inputs)
    covariance = linear * gains
    covariance += curved
    covariance += in_time.unexplained[distances.places]
    covariance[np.diag_indices(len(assays))] += kernel.noise * noisiness

    misfit = _inverse(covariance)
    alpha = misfit @ assays
    left_out_errors = alpha / np.sqrt(misfit.diagonal())
    misfit -= np.outer(alpha, alpha)

    def by_time(matrix: Floats) -> Floats:
        return np.asarray(np.bincount(distances.places.ravel(), matrix.ravel()), dtype=np.float64)

    # The curved part depends on ‖z − z′‖², whose share for one attribute is z² − 2zz′ + z′².
    curved *= misfit
    by_row = curved.sum(axis=1)
    along_curve = 2 * (((curved @ inputs) * inputs).sum(axis=0) - by_row @ inputs**2) / settings.width**2
    along_line = ((misfit * gains) @ inputs * inputs).sum(axis=0)

    plain, through_gains, swings = by_time(misfit), by_time(misfit * linear), times / settings.swing_time
    by_setting = Settings(
        noise=settings.noise**2 * float(misfit.diagonal() @ noisiness),
        curvature=float(by_row.sum()),
        width=-float(along_curve.sum()),
        gain_drift=float(through_gains @ in_time.gain_drift),
        gain_drift_time=float(through_gains @ (in_time.gain_drift * times)) / settings.gain_drift_time / 2,
        upset=float(plain @ in_time.upset),
        upset_time=float(plain @ (in_time.upset * times)) / settings.upset_time / 2,
        drift=float(plain @ in_time.drift),
        drift_time=float(plain @ (in_time.drift * times)) / settings.drift_time / 2,
        swing=float(plain @ in_time.swing),
        swing_time=settings.swing**2 * float(plain @ (swings**2 * (1 + swings) * np.exp(-swings))) / 6,
    )
    return Slopes(by_setting, along_line + along_curve, left_out_errors)


def _inverse(covariance: Floats) -> Floats:
    """By Cholesky's factor, in a third of the time that a general inverse takes."""
    from scipy.linalg import lapack  # here, so that a process which only forecasts never loads SciPy

    lower: Floats = lapack.dpotri(np.linalg.cholesky(covariance).T, overwrite_c=True)[0].T
    inverse = lower + lower.T
    inverse[np.diag_indices(len(inverse))] /= 2
    return inverse
