"""The distribution of a forecast's error, from earlier out-of-sample errors in time order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.forecasting.auto.own_past import knee_of
from app.forecasting.history import Flags, Floats
from app.forecasting.series import row_medians

QUICK, STEADY = 0.4, 0.05  # the rates of two running means
COPIES = 4  # of each error in the distribution, of which one is mirrored
JUDGED_ORIGINS = 100


@dataclass(frozen=True)
class ErrorDistribution:
    """Earlier errors (actual − forecast), rescaled to the plant's present noise: (origins, horizon), with NaN gaps.

    A few hundred errors show a skew but exaggerate it, so a quarter of each one's weight goes to its mirror image.
    """

    errors: Floats

    @cached_property
    def _ordered(self) -> Floats:
        # Sorting is several times faster without NaN, so the gaps go to the end as infinities.
        both = np.hstack([self.errors.T] * (COPIES - 1) + [-self.errors.T])
        return np.sort(np.where(np.isnan(both), np.inf, both)).T

    def offsets(self, level: float) -> tuple[Floats, Floats]:
        """The central interval that holds the weight of ⌈(n + 1) · level⌉ of n errors; NaN if that is more than n."""
        count = (~np.isnan(self.errors)).sum(axis=0)
        spare = count - np.maximum(np.ceil((count + 1) * level - 1e-9).astype(int), 1)
        tail, steps = np.maximum(spare, 0) * COPIES // 2, np.arange(len(count))
        below, above = self._ordered[tail, steps], self._ordered[COPIES * count - 1 - tail, steps]
        return np.where(spare < 0, np.nan, np.minimum(below, 0)), np.where(spare < 0, np.nan, np.maximum(above, 0))

    def share_beyond(self, below: Floats, above: Floats) -> Floats:
        """The weight of the errors outside two limits; NaN where there are too few errors for a 90% interval."""
        count = (~np.isnan(self.errors)).sum(axis=0)
        beyond = ((self._ordered < below) | ((self._ordered > above) & (self._ordered < np.inf))).sum(axis=0)
        return np.asarray(beyond / np.where(count >= 9, COPIES * count, np.nan))


def error_distribution(assays: Floats, forecasts: Floats, actual: Floats) -> ErrorDistribution:
    """The spread for the last of a run of origins, given the (origins, horizon) outcomes that are known by then."""
    errors = actual - forecasts
    knee = knee_of(forecasts[:, 0])
    size = np.sqrt(np.hypot(forecasts / knee, 0.5)) if knee else 1.0
    noise = size * _noise(errors / size, forecasts[:, -1] - assays)
    return ErrorDistribution(errors * (noise[-1] / noise))


def clearly_worse(errors: Floats, rival_errors: Floats) -> bool:
    """Whether the newest errors exceed a rival's by a tenth, and by three standard errors."""
    ours, theirs = np.abs(errors[-JUDGED_ORIGINS:]), np.abs(rival_errors[-JUDGED_ORIGINS:])
    excess = np.nansum(ours - theirs, axis=1)
    # Forecasts from neighbouring origins overlap, so only sums over blocks of them are about independent.
    length = min(errors.shape[1], 8)
    blocks = excess[len(excess) % length :].reshape(-1, length).sum(axis=1)
    if len(blocks) < 6:
        return False
    return bool(blocks.sum() > max(0.1 * np.nansum(theirs), 3 * blocks.std(ddof=1) * np.sqrt(len(blocks))))


def _noise(errors: Floats, travel: Floats) -> Floats:
    """How large the errors at each origin and step were expected to be, from what was known at that origin.

    Three things tell: the errors of the last day or so, those of the last few assays, and how far the forecast
    expects the plant to `travel`, which is far during an upset.
    """
    steps = np.arange(1, errors.shape[1] + 1)
    known = ~np.isnan(errors)
    sizes = np.where(known, np.abs(errors), 0)
    means = sizes.sum(axis=0) / np.maximum(known.sum(axis=0), 1) + 1e-100
    sizes = np.where(known, np.minimum(sizes / means, 8), 1)
    # An error becomes known as many origins later as it looked ahead.
    seen = np.ones(sizes.shape)
    for step in steps:
        seen[step:, step - 1] = sizes[:-step, step - 1]
    checked = np.append(False, known[:-1, 0])
    quick = _running_mean(seen[:, :1], checked, QUICK)
    steady = _running_mean((seen[:, :1] + seen) / 2, checked, STEADY)
    # A small swing in the steady mean is mostly chance and is damped. A large one counts in full.
    usual = row_medians(steady.T)
    swing = np.log(steady / usual)
    lasting = usual * np.exp(swing * (1 - 0.65 * np.exp(-((swing / 0.7) ** 2))))
    travel = np.nan_to_num(np.abs(travel))[:, None]
    return np.asarray(
        (lasting + 0.25 * (quick - lasting) / np.sqrt(steps)) * (1 + 0.1 * travel / (travel.mean() + means[-1]))
    )


def _running_mean(sizes: Floats, known: Flags, rate: float) -> Floats:
    """Down each column over the `known` rows, starting from 1. Its weights stay finite for 1,000 rows."""
    growth = (1 - rate) ** -np.arange(len(sizes), dtype=np.float64)[:, None]
    weights, start = growth * known[:, None], growth / 2
    return np.asarray((np.cumsum(weights * sizes, axis=0) + start) / (np.cumsum(weights, axis=0) + start))
