"""What a target's own assays say at each origin: how far the newest is from running means and medians."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.history import Floats, History, Integers
from app.forecasting.series import fading, row_medians, typical_size, usual_gap

MEMORY_SLOTS = 240
MOST_ASSAYS = 96
MEDIAN_SPANS = (3, 5, 12, 24, MOST_ASSAYS)
CHANGES = 3
SKEW = 1.3  # how much longer the upper tail must be than the lower for a logarithmic scale
STEP = 1.5  # in working units, where 1 is about the largest passing upset seen in training

# Each group of features, in order, and the penalty that it starts from.
PENALTIES = {
    "smoothed": 3.0,  # the distance from one good smoother, nearly free because every lab is noisy
    "near": 30.0,  # from three running means and two running medians
    "medians": 30.0,
    "changes": 100.0,
    "level": 300.0,
    "small": 50.0,  # the near distances again, saturating: small ones may last where large ones pass
    "large": 30.0,
    "dips": 50.0,  # and one-sided: a dip may recover faster than a peak
    "cycle": 50.0,  # two harmonics of the day, or of the week for daily samples
    "bias": 400.0,
}
LINEAR_GROUPS = 5  # the first groups are plain distances and changes
STATE = (1, 2, 5, 9 + CHANGES)  # among all the features: the fast, medium and long-median distances, and the level


@dataclass(frozen=True)
class OwnPast:
    """How one target is scaled and summarised."""

    centre: float
    unit: float
    knee: float  # above zero for a right-skewed target, which is logarithmic well above this value
    gap: int  # the usual slots between assays
    sizes: Floats  # of each measure, in training

    def to_working(self, values: Floats) -> Floats:
        if self.knee:
            return np.asarray((np.arcsinh(values / self.knee) - np.arcsinh(self.centre / self.knee)) / self.unit)
        return (values - self.centre) / self.unit

    def from_working(self, values: Floats) -> Floats:
        if self.knee:
            return np.asarray(
                self.knee * np.sinh(np.clip(values * self.unit + np.arcsinh(self.centre / self.knee), -99, 99))
            )
        return values * self.unit + self.centre

    def features(self, history: History, rows: Integers) -> tuple[Floats, list[Floats]]:
        """The last value in working units at each of `rows`, and a table for each group in `PENALTIES`."""
        last, measures = self._measures(history.values[:, 0], rows)
        smoothed, near, medians, changes, slow_level, level, unrest = np.hsplit(
            measures / self.sizes, np.cumsum([1, 5, 3, CHANGES, 1, 1])
        )
        changes = np.clip(changes, -6, 6)
        # The pull towards the long-run level lets go once the plant has clearly left it.
        level = np.clip(level, -6, 6) / (1 + (slow_level / 4) ** 4)
        unrest = (unrest + 0.3) / 1.3  # what counts as a small or a large distance just now
        period = history.slots_per_day * (1 if history.slots_per_day > self.gap else 7)
        phases = 2 * np.pi * ((history.first_slot + rows) / period % 1)[:, None] * np.array([1, 2])
        return last, [
            smoothed,
            near,
            medians,
            changes,
            level,
            1.6 * unrest * np.tanh(np.hstack([near, changes[:, :2]]) / unrest),
            (near - np.clip(near, -2.5 * unrest, 2.5 * unrest))[:, [0, 1, 3, 4]],
            np.maximum(near[:, [0, 1, 3]], 0),
            1.5 * np.hstack([np.sin(phases), np.cos(phases)]),
            np.ones((len(rows), 1)),
        ]

    def _measures(self, target: Floats, rows: Integers) -> tuple[Floats, Floats]:
        slots = np.flatnonzero(~np.isnan(target))
        assays = self.to_working(target[slots])
        if not len(slots) or slots[0] > rows[0]:
            slots, assays = np.append(-1, slots), np.append(0.0, assays)
        newest = np.searchsorted(slots, rows, side="right") - 1
        count = int(np.clip(MEMORY_SLOTS // self.gap, 5, MOST_ASSAYS))
        index = (newest[:, None] - np.arange(count)) % (newest[:, None] + 1)  # a short past repeats itself
        past = assays[index]
        for start, size in _steps(assays):
            # Once a step is plain, the assays before it are moved to the new level, so that nothing pulls back.
            after = slice(*np.searchsorted(newest, [start + 2, start + count]))
            past[after] += size * (index[after] < start)
        # No single assay, however wild, counts as further than a few steps from the newest three.
        settled = row_medians(past[:, :3])[:, None]
        past = np.clip(past, settled - 3 * STEP, settled + 3 * STEP)
        last = past[:, 0].copy()
        past -= last[:, None]

        of3, of5, of12, of24, of_all = (row_medians(past[:, :span]) for span in MEDIAN_SPANS)
        # The slower means see upsets cut down to a few typical deviations, or each would drag on them for a day.
        reach = 4 * row_medians(np.abs(past[:, :24] - of24[:, None])) + 0.02
        calm = np.clip(past, (of24 - reach)[:, None], (of24 + reach)[:, None])
        fast, medium, slow = past @ fading(0.5, count), calm @ fading(0.15, count), calm @ fading(0.04, count)
        unrest = np.abs(np.diff(past)) @ fading(0.1, count - 1)
        # Lags follow time. The assays on both sides of a gap are known at the origin, so it is bridged by a line.
        lags = np.interp(slots[newest][:, None] - self.gap * np.arange(CHANGES + 1), slots, assays)
        near = [fast, medium, slow, of5, of24]
        return last, np.column_stack(
            [(medium + of5) / 2, *near, of3, of12, of_all, np.diff(lags), last + of_all, last, unrest]
        )


def knee_of(assays: Floats) -> float:
    """The median of assays that are positive and skewed to the right, whose noise grows with their size; else 0."""
    low, centre, high = np.sort(assays)[(np.array([0.05, 0.5, 0.95]) * len(assays)).astype(int)]
    return float(centre) if low > 0 and high - centre > SKEW * (centre - low) else 0.0


def learn_own_past(target: Floats) -> OwnPast:
    """Choose the scale for a target from its values on the grid."""
    rows = np.flatnonzero(~np.isnan(target))
    centre, knee = float(np.median(target[rows])), knee_of(target[rows])
    gap, unscaled = usual_gap(rows), np.ones(1)
    assays = OwnPast(centre, 1.0, knee, gap, unscaled).to_working(target[rows])
    # A passing upset stands out from the assays on both sides of it. A step does not, so it raises no bar.
    upsets = np.minimum(np.abs(assays - _level_before(assays)), np.abs(assays - _level_before(assays[::-1])[::-1]))
    unit = max(float(np.quantile(upsets, 0.998)), 2 * float(np.abs(np.diff(assays)).mean())) or 1.0
    _, measures = OwnPast(centre, unit, knee, gap, unscaled)._measures(target, rows)
    return OwnPast(centre, unit, knee, gap, typical_size(measures))


def _steps(assays: Floats) -> list[tuple[int, float]]:
    """Where the assays leapt further than `STEP` and three in a row stayed there, and by how much."""
    leaps = np.diff(assays[:-2])
    starts = np.flatnonzero(np.abs(leaps) > 0.5 * STEP) + 1
    if not len(starts):
        return []
    moves = assays[starts[:, None] + np.arange(3)] - _level_before(assays, starts)[:, None]
    sizes = row_medians(moves)
    stayed = (np.abs(moves - sizes[:, None]).max(axis=1) < 0.5 * np.abs(sizes)) & (
        leaps[starts - 1] * sizes > 0.5 * sizes**2
    )
    real = stayed & (np.abs(sizes) > STEP)
    return list(zip(starts[real].tolist(), moves[real].mean(axis=1).tolist(), strict=True))


def _level_before(assays: Floats, positions: Integers | None = None) -> Floats:
    """The median of the nine assays before each position."""
    positions = np.arange(len(assays)) if positions is None else positions
    return row_medians(assays[np.maximum(positions[:, None] - np.arange(1, 10), 0)])
