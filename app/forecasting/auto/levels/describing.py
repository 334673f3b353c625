"""What a fitted soft sensor says of its tags, and of its own errors."""

import numpy as np

from app.forecasting.auto.findings import Finding
from app.forecasting.auto.levels.fitting import LevelsFit
from app.forecasting.auto.levels.kernel import Distances, TimeKernels
from app.forecasting.auto.levels.soft_sensor import RECENT_ASSAYS
from app.forecasting.forecaster import Direction, ErrorGrowth
from app.forecasting.history import Floats, Integers

PROBED_ASSAYS = 100  # the newest, at which the response is tried with other tags
PROBED_LEADS = 24  # numbers of slots, spaced as a geometric series
FURTHEST_GAPS = 400  # by then every kernel in time has faded, or grows too slowly to tell
PEAK = 0.9  # of the strongest response; the delay is the mean lag of those above it
ONE_WAY = 0.5  # of the mean size of a tag's slope must be in its mean, or it works both ways


def findings(fit: LevelsFit) -> list[Finding]:
    sensor, response = fit.sensor, fit.sensor.response
    attributes, kernel = sensor.attributes, response.kernel
    support_vectors = response.support_vectors.astype(np.float64)
    inputs = support_vectors[-PROBED_ASSAYS:]
    # The slope of the response along each attribute, at each assay.
    pulls = kernel.curved(inputs, support_vectors) * response.alpha
    bends = pulls @ support_vectors - pulls.sum(axis=1)[:, None] * inputs
    slopes = response.gains + 2 * bends / kernel.settings.width**2
    moves = slopes * (inputs - inputs.mean(axis=0))

    found = []
    for tag, name in enumerate(sensor.tags):
        its = attributes.tags == tag
        lags, widths, by_window = attributes.lags[its], attributes.widths[its], slopes[:, its] * kernel.weights[its]
        # A window spreads its slope over its slots.
        slots = np.arange((lags + widths).max())
        covers = (lags[:, None] <= slots) & (slots < (lags + widths)[:, None])
        strength = np.abs(by_window / widths @ covers).mean(axis=0)
        kept_lags = fit.selection.kept.lags[fit.selection.kept.tags == tag]
        found.append(
            Finding(
                variable=name,
                variance=float(sensor.spread**2 * moves[:, its].sum(axis=1).var()),
                direction=_direction(by_window.sum(axis=1)),
                delay=int(slots[strength >= PEAK * strength.max()].mean()),
                kept_lags=tuple(np.maximum(kept_lags - sensor.gap, 0).tolist()),
            )
        )
    return found


def _direction(slopes: Floats) -> Direction:
    if abs(slopes.mean()) < ONE_WAY * np.abs(slopes).mean():
        return "both"
    return "up" if slopes.mean() > 0 else "down"


def error_growth(fit: LevelsFit, working_unit: float) -> ErrorGrowth:
    """`working_unit` is one working unit in the target's own, at its usual level."""
    slots = np.unique(np.geomspace(1, FURTHEST_GAPS * fit.sensor.gap, PROBED_LEADS).round().astype(np.int64))
    variance = (working_unit * fit.sensor.spread) ** 2
    return ErrorGrowth(slots, variance * _since_assay(fit, slots), variance * _since_tags(fit, slots))


def _since_assay(fit: LevelsFit, horizons: Integers) -> Floats:
    """The kernel's own variance of an assay at each horizon, after a run of assays at the usual gap."""
    sensor, kernel = fit.sensor, fit.sensor.response.kernel
    slots = np.append(-sensor.gap * np.arange(min(len(fit.rows), RECENT_ASSAYS)), horizons)
    distances = Distances.between(slots, slots, sensor.gap)
    in_time = TimeKernels.at(distances.distinct, kernel.settings)
    swing_of_inputs = sensor.response.support_vectors.var(axis=0).sum()
    covariance = (in_time.unexplained + swing_of_inputs * in_time.gain_drift)[distances.places]
    covariance += kernel.noise * np.eye(len(slots))
    past, ahead = slice(-len(horizons)), slice(-len(horizons), None)
    explained = covariance[past, ahead] * np.linalg.solve(covariance[past, past], covariance[past, ahead])
    return np.asarray(covariance.diagonal()[ahead] - explained.sum(axis=0))


def _since_tags(fit: LevelsFit, leads: Integers) -> Floats:
    """How far the response is off, when the tags of each number of slots before an assay are not known."""
    sensor, rows = fit.sensor, fit.rows[-PROBED_ASSAYS:]
    memory = sensor.scales.memory
    tried = leads[: np.searchsorted(leads, memory) + 1]  # beyond its memory, it has lost all that it can
    slots, known_until = np.tile(rows, len(tried)), np.maximum(rows - tried[:, None], 0).ravel()
    guessed = sensor.response.at(sensor.inputs(fit.series, slots, known_until)).reshape(len(tried), -1)
    variances = ((guessed - sensor.response.at(sensor.inputs(fit.series, rows))) ** 2).mean(axis=1)
    return np.interp(leads, tried, np.maximum.accumulate(variances))
