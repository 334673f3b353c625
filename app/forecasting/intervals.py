"""The distribution of a forecast's error, from earlier out-of-sample errors in time order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.forecasting.embedding import fading, lagged, row_medians
from app.forecasting.history import Floats

QUICK, STEADY = fading(0.4, 16), fading(0.05, 100)
COPIES = 4  # of each error in the distribution, of which one is mirrored
JUDGED_ORIGINS = 100


@dataclass(frozen=True)
class Spread:
    """Earlier errors (actual − forecast), rescaled to the plant's present noise: (origins, horizon), with NaN gaps.

    A few hundred errors show a skew but exaggerate it, so a quarter of each one's weight goes to its mirror image.
    """

    errors: Floats

    @cached_property
    def _ordered(self) -> Floats:
        return np.sort(np.vstack([self.errors] * (COPIES - 1) + [-self.errors]), axis=0)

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
        beyond = ((self._ordered < below) | (self._ordered > above)).sum(axis=0)
        return np.asarray(beyond / np.where(count >= 9, COPIES * count, np.nan))


def spread_of(assays: Floats, forecasts: Floats, actual: Floats) -> Spread:
    """The spread for the last of a run of origins, given the (origins, horizon) outcomes that are known by then."""
    errors = actual - forecasts
    noise = _noise(errors, forecasts[:, -1] - assays)
    return Spread(errors * (noise[-1] / noise))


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
    means = np.nansum(np.abs(errors), axis=0) / np.maximum((~np.isnan(errors)).sum(axis=0), 1) + 1e-100
    # An error becomes known as many origins later as it looked ahead.
    sizes = lagged(np.abs(errors) / means, np.arange(len(errors)), steps - 1, steps)
    quick = _running_mean(sizes[:, :1], QUICK)
    steady = _running_mean((sizes[:, :1] + np.nan_to_num(sizes, nan=1.0)) / 2, STEADY)
    # A small swing in the steady mean is mostly chance and is damped. A large one counts in full.
    usual = row_medians(steady.T)
    swing = np.log(steady / usual)
    lasting = usual * np.exp(swing * (1 - 0.65 * np.exp(-((swing / 0.7) ** 2))))
    travel = np.nan_to_num(np.abs(travel))[:, None]
    return np.asarray(
        (lasting + 0.25 * (quick - lasting) / np.sqrt(steps)) * (1 + 0.2 * travel / (travel.mean() + means[-1]))
    )


def _running_mean(sizes: Floats, weights: Floats) -> Floats:
    """Down each column, passing over the NaN that all columns share, and starting from 1."""
    known, start = ~np.isnan(sizes[:, 0]), weights[0] / 2
    totals = [np.convolve(np.where(known, column, 0), weights)[: len(sizes)] for column in sizes.T]
    return np.asarray((np.transpose(totals) + start) / (np.convolve(known, weights)[: len(sizes), None] + start))
