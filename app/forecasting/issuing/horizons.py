"""How each horizon that is asked for compares with the steps of the track record.

The record has whole steps, either blind to the tags after the origin or informed of them all. A horizon may fall
between steps or beyond them, and the tags may have come part of the way.
"""

from dataclasses import dataclass

import numpy as np

from app.forecasting.forecaster import ErrorGrowth
from app.forecasting.history import Floats, Integers
from app.forecasting.issuing.doubts import InputStates
from app.forecasting.model import Model
from app.forecasting.series import TINY


@dataclass(frozen=True)
class NearestSteps:
    """For each horizon, the step whose earlier errors stand for its own."""

    columns: Integers  # that step's, in the track record
    blindness: Floats  # the share of that step's news from the tags which is still unknown
    next_blindness: float  # the same for the next step, whose errors tell the plant's volatility
    expected: Floats | None  # the standard deviation that the forecaster expects at the next step, and then at those
    widening: Floats  # the standard deviation that it expects at the horizon itself, over that at its step


def nearest_steps(model: Model, horizons: Integers, inputs: InputStates) -> NearestSteps:
    steps, growth = model.blend.steps, model.forecaster.error_growth
    horizons = np.append(steps.gap, horizons)  # the next step is always needed, and is worked out with the rest
    nearest = np.clip(np.rint(horizons / steps.gap).astype(int), 1, steps.count) - 1
    at_step = steps.horizons[nearest]
    if growth is None:
        blindness, expected, widening = np.ones(len(horizons)), None, np.sqrt(np.maximum(horizons / at_step, 1))
    else:
        unknown = _unknown(model, growth, horizons, inputs)
        blindness = np.minimum((unknown + TINY) / (growth.without_tags(at_step) + TINY), 1)
        expected = np.sqrt(growth.variance(at_step, blindness))
        widening = np.sqrt(growth.variance(horizons, 0) + unknown) / expected
    return NearestSteps(nearest[1:], blindness[1:], float(blindness[0]), expected, widening[1:])


def _unknown(model: Model, growth: ErrorGrowth, horizons: Integers, inputs: InputStates) -> Floats:
    """The variance that the tags which are still to come add. One that is behind the others adds its own share."""
    tags = model.habits.is_tag & ~inputs.lost
    if not tags.any():
        return growth.without_tags(horizons)
    # A slow tag's value stands until its next is due.
    slots = horizons[:, None] - np.maximum(inputs.leads + model.ranges.gaps - 1, 0)[tags]
    shares = model.importance[tags] + TINY
    return np.asarray((growth.without_tags(slots) * shares).sum(axis=1) / shares.sum())
