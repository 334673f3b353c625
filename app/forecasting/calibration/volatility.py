"""How large a forecast's error was expected to be at each origin, from the errors that were known there."""

import numpy as np

from app.forecasting.history import Flags, Floats
from app.forecasting.series import TINY

# It follows two running means of the sizes of the errors one step ahead.
STEADY_RATE = 0.05  # about twenty assays, for a lasting change
QUICK_RATE = 0.5  # two or three, for an upset
QUICK_SHARE = 0.33  # at the next step; a few errors are weak evidence, and weaker still for later steps
STARTING_WEIGHT = 0.5  # of the mean error beside the newest one, so that both means drift back to it in a gap
LARGEST_ERROR = 8  # mean errors, so that one wild assay does not widen every interval for a day
# A small swing in the steady mean is mostly chance and is damped. A large one counts in full.
SWING_DAMPING = 0.65
LARGE_SWING = 0.7  # in logarithms, so about a doubling or a halving


def volatility(next_errors: Floats, steps_ahead: Floats) -> tuple[Floats, Floats]:
    """The lasting volatility at each origin, and that for (origins, steps ahead). Both are about 1 as a rule."""
    known = ~np.isnan(next_errors)
    sizes = np.where(known, np.abs(next_errors), 0)
    sizes = np.minimum((sizes + TINY) / (sizes.sum() / max(known.sum(), 1) + TINY), LARGEST_ERROR)
    # An error becomes known at the next origin.
    sizes, known = np.append(1, sizes[:-1]), np.append(False, known[:-1])
    steady, quick = _damped(_running_mean(sizes, known, STEADY_RATE)), _running_mean(sizes, known, QUICK_RATE)
    return steady, steady[:, None] + QUICK_SHARE * (quick - steady)[:, None] / np.sqrt(steps_ahead)


def _damped(means: Floats) -> Floats:
    """Drawn towards their median, the more so the closer they are already."""
    usual = np.sort(means)[len(means) // 2]
    swing = np.log(means / usual)
    return np.asarray(usual * np.exp(swing * (1 - SWING_DAMPING * np.exp(-((swing / LARGE_SWING) ** 2)))))


def _running_mean(sizes: Floats, known: Flags, rate: float) -> Floats:
    """Over the `known` sizes, starting from 1. Its weights stay finite for 1,000 of them."""
    growth = (1 - rate) ** -np.arange(len(sizes), dtype=np.float64)
    weights, start = growth * known, growth * STARTING_WEIGHT
    return np.asarray((np.cumsum(weights * sizes) + start) / (np.cumsum(weights) + start))
