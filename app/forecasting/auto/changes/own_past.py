"""What a target's own assays say at each origin.

First come the measures: how far running means and medians are from the last assay, the last changes, and the level.
Each is divided by its typical size in training. The features are those measures, and some nonlinear copies of them.
"""

from dataclasses import dataclass

import numpy as np

from app.forecasting.auto.target_scale import BOUNDING_ASSAYS, FURTHEST_ASSAY, TargetScale
from app.forecasting.history import Floats, History, Integers
from app.forecasting.lssvm import FeatureGroup
from app.forecasting.series import (
    FAST_RATE,
    MEDIUM_RATE,
    SLOW_RATE,
    exponential_weights,
    row_medians,
    typical_size,
)

SIZED_ASSAYS = 1000  # at most, spread over the history, give the typical sizes
MEMORY_ASSAYS = 96  # how far back the measures look; the slow mean has under 2% of its weight beyond them

# The measures in each group of plain features. `median_5` is that of the last five assays.
NEAR = ("fast_mean", "medium_mean", "slow_mean", "median_5", "median_24")
CHANGES = ("change_1", "change_2", "change_3")
LINEAR_GROUPS = {
    "smoothed": ("smoothed",),
    "near": NEAR,
    "medians": ("median_3", "median_12", "long_median"),
    "changes": CHANGES,
    "level": ("level",),
}
LINEAR_FEATURES = [measure for group in LINEAR_GROUPS.values() for measure in group]  # the first columns of all
OWN_LAGS = len(CHANGES) + 1  # the changes span lags 0 to 3

# The penalty that each group starts from. The lower it is, the fewer assays it takes for the group to count.
PENALTIES = {
    "smoothed": 4.0,  # the distance to one good smoother, nearly free because every lab is noisy
    "near": 45.0,
    "medians": 45.0,
    "changes": 150.0,  # mostly noise, unless the signal is smooth
    "level": 450.0,  # a drifting plant seems to return to its level in any short history
    "small": 75.0,  # the near distances again, saturating: small ones may last where large ones pass
    "large": 45.0,  # and only what exceeds `LARGE_DISTANCE`
    "dips": 75.0,  # and one-sided: a dip may recover faster than a peak
    "cycle": 75.0,  # of the day, or of the week for daily samples
    "bias": 600.0,  # a steady trend is the least likely thing to last
}
CAUTIOUS_ASSAYS = 60  # at which they start twice as high, since the evidence of a few assays is easily overrated

# Bounds that keep one wild assay from ruling a forecast.
FURTHEST_IN_SLOW_MEANS = 4  # median absolute deviations, or an upset would drag on those means for a day
NARROWEST_BAND = 0.02  # working units added to that, as rounded assays may have no deviation
LARGEST_FEATURE = 6  # typical sizes, for the changes and the level

# The pull towards the long-run level is halved when the long median is this many typical sizes from it.
LEVEL_LEFT_AT = 4
LEVEL_FADE_POWER = 4  # steep, so that the pull is whole within the usual range and gone soon outside it

# What is a small or a large distance follows the volatility: the running mean of the size of the changes.
VOLATILITY_RATE = 0.1  # about ten assays
VOLATILITY_FLOOR = 0.3  # of the typical volatility, so that a quiet spell does not make every distance large
LARGE_DISTANCE = 2.5  # volatilities

HARMONICS = np.array([1, 2])  # the second lets a cycle be lopsided
# These two groups are bounded by about 1. The gains bring them to the size of the others, whose mean size is 1.
SMALL_GAIN = 1.6
CYCLE_GAIN = 1.5


@dataclass(frozen=True)
class OwnFeatures:
    """The target's own past at some origins."""

    last: Floats  # the last value, in working units
    tables: dict[str, Floats]  # (origins, features) for each group

    @property
    def groups(self) -> list[FeatureGroup]:
        caution = 1 + CAUTIOUS_ASSAYS / len(self.last)
        return [FeatureGroup(table, caution * PENALTIES[name]) for name, table in self.tables.items()]

    @property
    def linear(self) -> Floats:
        """The (origins, `LINEAR_FEATURES`) table."""
        return np.hstack([self.tables[name] for name in LINEAR_GROUPS])


@dataclass(frozen=True)
class OwnPast:
    """How one target is scaled and summarised."""

    scale: TargetScale
    gap: int  # the usual slots between assays
    sizes: Floats  # the typical size of each measure, in training

    def features(self, history: History, rows: Integers) -> OwnFeatures:
        """The features at each of `rows`, of the history's first column."""
        last, raw = _measures(history.values[:, 0], rows, self.scale, self.gap)
        measures = dict(zip(raw, np.array(list(raw.values())) / self.sizes[:, None], strict=True))
        for name in (*CHANGES, "level"):
            measures[name] = measures[name].clip(-LARGEST_FEATURE, LARGEST_FEATURE)
        measures["level"] /= 1 + (measures["long_level"] / LEVEL_LEFT_AT) ** LEVEL_FADE_POWER
        volatility = (measures["volatility"][:, None] + VOLATILITY_FLOOR) / (1 + VOLATILITY_FLOOR)

        def table(*names: str) -> Floats:
            return np.array([measures[name] for name in names]).T.copy()

        far, limit = table("fast_mean", "medium_mean", "median_5", "median_24"), LARGE_DISTANCE * volatility
        tables = {group: table(*names) for group, names in LINEAR_GROUPS.items()}
        tables["small"] = SMALL_GAIN * volatility * np.tanh(table(*NEAR, "change_1", "change_2") / volatility)
        tables["large"] = far - far.clip(-limit, limit)
        tables["dips"] = np.maximum(table("fast_mean", "medium_mean", "median_5"), 0)
        tables["cycle"] = CYCLE_GAIN * self._cycle(history, rows)
        tables["bias"] = np.ones((len(rows), 1))
        return OwnFeatures(last, tables)

    def _cycle(self, history: History, rows: Integers) -> Floats:
        days = 1 if history.slots_per_day > self.gap else 7  # daily or rarer assays can show only a week's cycle
        turns = (history.first_slot + rows) / (history.slots_per_day * days) % 1
        phases = 2 * np.pi * turns[:, None] * HARMONICS
        return np.hstack([np.sin(phases), np.cos(phases)])


def learn_own_past(target: Floats, scale: TargetScale, gap: int) -> OwnPast:
    """Find the measures' typical sizes, from a target's values on the grid."""
    rows = np.flatnonzero(~np.isnan(target))
    rows = rows[:: len(rows) // SIZED_ASSAYS + 1]
    _, measures = _measures(target, rows, scale, gap)
    return OwnPast(scale, gap, typical_size(np.column_stack(list(measures.values()))))


def _measures(target: Floats, rows: Integers, scale: TargetScale, gap: int) -> tuple[Floats, dict[str, Floats]]:
    """The last value at each of `rows`, and each measure by name, all in working units."""
    slots = np.flatnonzero(~np.isnan(target))
    assays = scale.to_working(target[slots])
    if not len(slots) or slots[0] > rows[0]:
        slots, assays = np.append(-1, slots), np.append(0.0, assays)  # with no assay yet, start from the median
    newest = np.searchsorted(slots, rows, side="right") - 1
    past = _recent_assays(assays, newest)
    last = past[:, 0].copy()
    past -= last[:, None]

    median_5, median_24, long_median = row_medians(past[:, :5]), row_medians(past[:, :24]), row_medians(past)
    band = FURTHEST_IN_SLOW_MEANS * row_medians(np.abs(past[:, :24] - median_24[:, None])) + NARROWEST_BAND
    winsorised = past.clip((median_24 - band)[:, None], (median_24 + band)[:, None])
    medium_mean = winsorised @ exponential_weights(MEDIUM_RATE, MEMORY_ASSAYS)
    # Lags follow time. The assays on both sides of a gap are known at the origin, so it is bridged by a line.
    lagged = np.interp(slots[newest][:, None] - gap * np.arange(OWN_LAGS), slots, assays)
    return last, {
        "smoothed": (medium_mean + median_5) / 2,
        "fast_mean": past @ exponential_weights(FAST_RATE, MEMORY_ASSAYS),
        "medium_mean": medium_mean,
        "slow_mean": winsorised @ exponential_weights(SLOW_RATE, MEMORY_ASSAYS),
        "median_3": row_medians(past[:, :3]),
        "median_5": median_5,
        "median_12": row_medians(past[:, :12]),
        "median_24": median_24,
        "long_median": long_median,
        **dict(zip(CHANGES, np.diff(lagged).T, strict=True)),
        "level": last,
        "long_level": last + long_median,
        "volatility": np.abs(np.diff(past)) @ exponential_weights(VOLATILITY_RATE, MEMORY_ASSAYS - 1),
    }


def _recent_assays(assays: Floats, newest: Integers) -> Floats:
    """The (origins, `MEMORY_ASSAYS`) assays up to each position in `newest`, newest first, with wild ones bounded."""
    positions = (newest[:, None] - np.arange(MEMORY_ASSAYS)) % (newest[:, None] + 1)  # a short past repeats itself
    past = assays[positions]
    present_level = row_medians(past[:, :BOUNDING_ASSAYS])[:, None]
    return np.clip(past, present_level - FURTHEST_ASSAY, present_level + FURTHEST_ASSAY)
