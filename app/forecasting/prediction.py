"""Issues a forecast: a pure function of a model and a fixed stretch of recent history."""

from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from app.forecasting.calibration.guards import last_value_share, own_past_share
from app.forecasting.calibration.intervals import Distribution, PastErrors, distribution
from app.forecasting.calibration.track_record import TrackRecord
from app.forecasting.forecaster import Estimates, Queries
from app.forecasting.history import Flags, Floats, History, Integers
from app.forecasting.model import Model
from app.forecasting.scores import clearly_worse
from app.forecasting.screening.screen import Screened, screen
from app.forecasting.series import DEAD_AFTER_GAPS, TINY, ages, carried_forward

# Each assay since training is forecast again, one step ahead, to give the newest errors. Older ones are skipped.
MOST_RECENT_ORIGINS = 100
FAMILIAR_MARGIN = 0.5  # of a variable's range in training; plants often stray a little beyond it


@dataclass(frozen=True)
class Forecast:
    origin: int
    last_value: float
    horizons: Integers
    values: Floats  # for each of the horizons, as is all that the methods give
    dead_inputs: tuple[str, ...]
    unfamiliar_inputs: tuple[str, ...]
    loses_to_last_value: bool
    _distribution: Distribution = field(repr=False)
    _recipe: "_Recipe" = field(repr=False)

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """Lower and upper bounds; NaN where there are too few earlier errors for this level."""
        if not 0 < level < 1:
            raise ValueError(f"An interval's level must be between 0 and 1, not {level}.")
        return self._distribution.interval(level)

    def probability_outside(self, low: float, high: float) -> Floats:
        """The chance that the assay is below `low` or above `high`."""
        return self._distribution.share_outside(low, high)

    def contributions(self) -> dict[str, Floats]:
        """How much each variable moved the forecast from the last value.

        An input's part is what would be lost had it stood still, at its mean. The rest is the target's own.
        """
        target, *others = self._recipe.model.reads
        parts = {name: self.values - self._recipe.values_with_still(name) for name in others}
        return {target: self.values - self.last_value - sum(parts.values())} | parts


def forecast(model: Model, history: History, horizons: ArrayLike | None = None) -> Forecast:
    """Forecast from the target's newest assay, with every tag since. By default, for each of the model's horizons."""
    horizons = np.arange(1, model.horizon + 1) if horizons is None else np.asarray(horizons, dtype=np.int64)
    origin, steps = history.origin(model.target), model.blend.steps
    window = _window(model, history, origin, origin + int(horizons.max()))
    origin_row = origin - window.first_slot
    last_value = float(window.values[origin_row, 0])

    # Each variable's newest slot, counted from the origin.
    leads = window.last_slot - origin - ages(window.values)[-1]
    dead = _dead(model, leads)
    screened = screen(window, model.profiles.zero_is_shutdown, steps.gap, level_of=model.trained_until)
    # Earlier origins are forecast without the dead inputs too, so that the interval widens at once.
    screened.history.values[:, dead] = np.nan
    dead_share = float(model.forecaster.importance[dead].sum())

    estimates, record = _estimate(model, screened.history, origin_row, horizons)
    observed = steps.outcomes(record.slots, record.assays) - record.assays[:, None]
    outlook = _outlook(model, horizons, leads, dead)

    # The guards judge the forecasts one step ahead, as blind to the tags as each horizon is.
    own_share, lean = np.zeros((2, len(horizons)))
    if model.guarded:
        own_share, lean = _guard_shares(model, record, observed[:, 0], horizons, outlook.blindness)
    recipe = _Recipe(
        model, screened, origin_row, horizons, outlook.blindness, np.maximum(own_share, dead_share), lean, record
    )
    levelled = recipe.combine(estimates)

    changes = record.changes(outlook.steps, outlook.blindness, dead_share)
    news = record.changes(outlook.steps, outlook.blindness) - record.blind[:, outlook.steps]
    news[-1] = estimates.levels_with_news - estimates.levels
    next_errors = observed[:, 0] - record.changes(np.array([0]), outlook.blindness[0], dead_share)[:, 0]
    past = PastErrors(record.assays, next_errors, observed[:, outlook.steps] - changes, news, outlook.steps + 1)
    spread = distribution(levelled, past, outlook.expected, outlook.widening)
    return Forecast(
        origin=origin,
        last_value=last_value,
        horizons=horizons,
        values=recipe.as_reported(levelled),
        dead_inputs=tuple(compress(model.reads, dead & model.matters)),
        unfamiliar_inputs=tuple(compress(model.reads, _unfamiliar(model, screened.history) & model.matters)),
        loses_to_last_value=clearly_worse(next_errors, observed[:, 0]),
        _distribution=replace(spread, quantiles=recipe.as_reported(spread.quantiles)),
        _recipe=recipe,
    )


def _window(model: Model, history: History, origin: int, furthest: int) -> History:
    """The model's variables over its lookback, and the tags after that."""
    read = history.since(origin - model.lookback + 1).until(furthest).select(model.reads)
    values = read.values.copy()
    values[origin - read.first_slot + 1 :, ~model.profiles.is_tag] = np.nan
    return replace(read, values=values).since_first_value().until_last_value()


def _dead(model: Model, leads: Integers) -> Flags:
    """Which variables have been silent for too long: tags beside the newest of them, and the others at the origin."""
    profiles = model.profiles
    silences = np.where(profiles.is_tag, leads.max(), 0) - leads
    return np.asarray(silences > np.maximum(DEAD_AFTER_GAPS * profiles.gaps, model.blend.steps.gap // DEAD_AFTER_GAPS))


def _estimate(model: Model, history: History, origin_row: int, horizons: Integers) -> tuple[Estimates, TrackRecord]:
    """Each form's estimates from the origin, and the track record brought up to it."""
    steps, rows = model.blend.steps, history.measured(model.target)
    # An origin that was screened out stands at the value before it.
    assay = history.values[rows[-1], 0] if len(rows) else model.held_out.assays[-1]
    rows = rows[(rows >= model.held_out.slots[-1] - history.first_slot) & (rows < origin_row)][-MOST_RECENT_ORIGINS:]
    origins, assays = np.append(rows, origin_row), np.append(history.values[rows, 0], assay)

    followers = steps.followers(origins)[:-1, 0]
    to_next = np.where(followers < 0, steps.gap, origins[followers] - rows)
    which = np.append(np.arange(len(rows)), np.full(len(horizons), len(rows)))
    answers = np.array(model.forecaster.predict(history, Queries(origins, which, np.append(to_next, horizons))))

    recent = np.full((len(answers), len(origins), steps.count), np.nan)
    recent[:, :-1, 0] = answers[:, : len(rows)]
    since_training = TrackRecord.of(history.first_slot + origins, assays, Estimates(*recent), model.blend)
    return Estimates(*answers[:, len(rows) :]), model.held_out.followed_by(since_training)


@dataclass(frozen=True)
class _Outlook:
    """How each horizon compares with the steps that the track record has."""

    steps: Integers  # the nearest one's column
    blindness: Floats  # the share of that step's news from the tags which is still unknown
    expected: Floats | None  # the standard deviation that the forecaster expects of that step's error
    widening: Floats  # the horizon's over that


def _outlook(model: Model, horizons: Integers, leads: Integers, dead: Flags) -> _Outlook:
    steps, growth = model.blend.steps, model.forecaster.error_growth
    nearest = np.clip(np.rint(horizons / steps.gap).astype(int), 1, steps.count) - 1
    at_step = steps.horizons[nearest]
    if growth is None:
        return _Outlook(nearest, np.ones(len(horizons)), None, np.sqrt(np.maximum(horizons / at_step, 1)))

    # A tag that is behind the others leaves its own share unknown. A slow one's value stands until its next is due.
    tags = model.profiles.is_tag & ~dead
    shares = model.forecaster.importance[tags] + TINY
    unknown_slots = horizons[:, None] - np.maximum(leads + model.profiles.gaps - 1, 0)[tags]
    unknown = growth.without_tags(unknown_slots) @ shares / (shares.sum() + TINY)
    blindness = np.minimum((unknown + TINY) / (growth.without_tags(at_step) + TINY), 1) if tags.any() else unknown + 1
    variance = growth.variance(at_step, blindness)
    return _Outlook(nearest, blindness, np.sqrt(variance), np.sqrt((growth.variance(horizons, 0) + unknown) / variance))


def _guard_shares(
    model: Model, record: TrackRecord, observed: Floats, horizons: Integers, blindness: Floats
) -> tuple[Floats, Floats]:
    """The shares of the own past's forecast and of the last value, for each horizon."""
    own_past, held_out = record.own_past[:, 0].astype(np.float64), len(model.held_out.slots) - 1
    by_layer = []
    for layer in (record.informed, record.blind):
        ours = layer[:, 0].astype(np.float64)
        own_share = np.full(len(horizons), own_past_share(observed, own_past, ours, held_out))
        by_layer.append(np.array([own_share, last_value_share(observed, ours, horizons / model.blend.steps.gap)]))
    informed, blind = by_layer
    own_share, lean = informed + blindness * (blind - informed)
    return own_share, lean


@dataclass(frozen=True)
class _Recipe:
    """How the forms' estimates become this forecast's values."""

    model: Model
    screened: Screened
    origin_row: int
    horizons: Integers
    blindness: Floats
    own_share: Floats
    last_value_share: Floats
    record: TrackRecord

    def combine(self, estimates: Estimates) -> Floats:
        values = self.model.blend.apply(estimates, self.horizons, self.blindness)
        values += self.own_share * (estimates.own_past - values)
        return np.asarray(values + self.last_value_share * (self.record.assays[-1] - values))

    def as_reported(self, values: Floats) -> Floats:
        return self.screened.history.variables[0].possible(self.screened.at_present_level(values))

    def values_with_still(self, name: str) -> Floats:
        history = replace(self.screened.history, values=self.screened.history.values.copy())
        column, rows = history.column(name), history.measured(name)
        column[rows] = column[rows].sum() / max(len(rows), 1)
        queries = Queries(np.array([self.origin_row]), np.zeros_like(self.horizons), self.horizons)
        return self.as_reported(self.combine(self.model.forecaster.predict(history, queries)))


def _unfamiliar(model: Model, window: History) -> Flags:
    """Whose newest value is well outside the range seen in training."""
    newest, lowest, highest = carried_forward(window.values)[-1], model.profiles.lowest, model.profiles.highest
    margin = FAMILIAR_MARGIN * (highest - lowest)
    return np.asarray((newest < lowest - margin) | (newest > highest + margin))
