"""The distribution of a forecast's error, from earlier out-of-sample errors in time order."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.history import Floats

FADING = 0.93 ** np.arange(64)
RECENT = 100


@dataclass(frozen=True)
class Spread:
    """Earlier errors (actual − forecast), rescaled to the plant's present noise: (errors, horizon), NaN last."""

    errors: Floats

    def offsets(self, level: float) -> tuple[Floats, Floats]:
        """The conformal interval around the forecast: the ⌈(n + 1) · level⌉-th smallest of n absolute errors."""
        count = (~np.isnan(self.errors)).sum(axis=0)
        rank = np.ceil((count + 1) * level - 1e-9).astype(int)
        sizes = np.vstack([np.sort(np.abs(self.errors), axis=0), np.full(len(count), np.nan)])
        half = sizes[np.maximum(rank, 1) - 1, np.arange(len(count))]
        return -half, half

    def share_beyond(self, below: Floats, above: Floats) -> Floats:
        both = np.vstack([self.errors, -self.errors])
        count = (~np.isnan(both)).sum(axis=0)
        return np.asarray(((both < below) | (both > above)).sum(axis=0) / np.where(count > 0, count, np.nan))


def noise_levels(errors: Floats) -> Floats:
    """How noisy the plant seemed at each origin, from the next-step errors of the origins before it."""
    sizes = np.abs(np.append(np.nan, errors[:-1]))
    known = ~np.isnan(sizes)
    if not sizes[known].any():
        return np.ones(len(errors))
    usual = sizes[known].mean()
    total = np.convolve(np.where(known, sizes, 0), FADING)[: len(sizes)]
    weight = np.convolve(known, FADING)[: len(sizes)]
    return np.asarray((total + 5 * usual) / (weight + 5))


def spread_of(assays: Floats, forecasts: Floats, actual: Floats) -> Spread:
    """The spread for the last origin, given the (origins, horizon) errors that are known by then."""
    errors = actual - forecasts
    noise = noise_levels(errors[:, 0])
    return Spread(errors * (noise[-1] / noise)[:, None])


def clearly_worse(errors: Floats, rival_errors: Floats) -> bool:
    """Whether the newest errors exceed a rival's by a tenth, and by three standard errors."""
    ours, theirs = np.abs(errors[-RECENT:]), np.abs(rival_errors[-RECENT:])
    excess = np.nansum(ours - theirs, axis=1)
    # Forecasts from neighbouring origins overlap, so only sums over blocks of them are about independent.
    length = min(errors.shape[1], 8)
    blocks = excess[len(excess) % length :].reshape(-1, length).sum(axis=1)
    if len(blocks) < 6:
        return False
    return bool(blocks.sum() > max(0.1 * np.nansum(theirs), 3 * blocks.std(ddof=1) * np.sqrt(len(blocks))))
