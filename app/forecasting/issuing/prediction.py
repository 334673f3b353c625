"""Issues a forecast: a pure function of a model and a fixed stretch of recent history."""

from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from app.forecasting.calibration.intervals import Distribution, PastErrors, distribution
from app.forecasting.calibration.track_record import TrackRecord
from app.forecasting.forecaster import Estimates, Queries
from app.forecasting.history import Floats, History, Integers
from app.forecasting.issuing.doubts import Doubts, find_doubts, inspect_inputs
from app.forecasting.issuing.guards import GuardShares, guard_shares
from app.forecasting.issuing.horizons import NearestSteps, nearest_steps
from app.forecasting.model import Model
from app.forecasting.screening.runs import run_lengths, stuck_run
from app.forecasting.screening.screen import Screened, screen

# Each assay since training is forecast again, one step ahead, to give the newest errors. Older ones are skipped.
MOST_RECENT_ORIGINS = 100
EXPLAINED_SHARE = 0.03  # of the inputs' importance; a tag with less that no reduction kept is not worth a second pass


@dataclass(frozen=True)
class Forecast:
    origin: int
    last_value: float
    horizons: Integers
    values: Floats  # one for each horizon, as are the bounds, probabilities and contributions below
    doubts: Doubts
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
        model = self._recipe.model
        is_explained = model.kept | (model.importance > EXPLAINED_SHARE)
        target, others = model.target, compress(model.reads[1:], is_explained[1:])
        parts = {name: self.values - self._recipe.values_with_still(name) for name in others}
        return {target: self.values - self.last_value - sum(parts.values())} | parts


def forecast(model: Model, history: History, horizons: ArrayLike | None = None) -> Forecast:
    """Forecast from the target's newest assay, with every tag since. By default, for each of the model's horizons.

    No horizon's numbers depend on which others are asked for.
    """
    horizons = np.arange(1, model.horizon + 1) if horizons is None else np.asarray(horizons, dtype=np.int64)
    if (horizons < 1).any():
        raise ValueError(f"A horizon must be at least 1 slot, not {horizons.min()}.")
    origin, steps = history.origin(model.target), model.blend.steps
    window = _window(model, history, origin)
    origin_row = origin - window.first_slot

    # Screen. If the newest assays are set aside, the forecast starts from the one before them and looks further ahead.
    screened = screen(window, model.habits, level_of=model.trained_until, upset_seen=model.upset_seen)
    trusted = screened.history.measured(model.target)
    start = int(trusted[-1]) if len(trusted) else origin_row
    ahead = horizons + origin_row - start
    inputs = inspect_inputs(model, screened, start, origin_row)
    # Earlier origins are forecast without the lost inputs too, so that the interval widens at once.
    screened.history.values[:, inputs.lost] = np.nan
    lost_share = float(model.importance[inputs.lost].sum())

    # Ask each form, for this origin and for those since training.
    estimates, record = _estimate(model, screened.history, trusted[:-1], start, ahead)
    observed = steps.outcomes(record.slots, record.assays) - record.assays[:, None]
    nearest = nearest_steps(model, ahead, inputs)

    # Blend them, and fall back on a plainer forecast as far as need be.
    stuck_for = _stuck_for(window.values[: origin_row + 1, 0], screened)
    shares = GuardShares(*np.zeros((2, len(ahead))))
    if model.guarded:
        held_out = len(model.held_out.slots) - 1  # the last of them was forecast again, by the model itself
        guards = guard_shares(record, observed[:, 0], held_out, ahead / steps.gap, nearest.blindness)
        shares = GuardShares(np.maximum(guards.own_past, lost_share), np.maximum(guards.last_value, stuck_for > 0))
    recipe = _Recipe(model, screened, start, record.assays[-1], ahead, nearest.blindness, shares)
    values = recipe.combine(estimates)

    # Give the blend the errors that forecasts like it have had.
    past = _past_errors(record, observed, estimates, nearest, lost_share)
    spread = distribution(values, past, nearest.expected, nearest.widening, inputs.added_deviation(model))
    return Forecast(
        origin=origin,
        last_value=float(window.values[origin_row, 0]),
        horizons=horizons,
        values=recipe.as_reported(values),
        doubts=find_doubts(model, screened, inputs, stuck_for, past.next_step, last_value_errors=observed[:, 0]),
        _distribution=replace(spread, quantiles=recipe.as_reported(spread.quantiles)),
        _recipe=recipe,
    )


def _window(model: Model, history: History, origin: int) -> History:
    """The model's variables over its lookback, and the tags after that."""
    read = history.since(origin - model.lookback + 1).select(model.reads)
    values = read.values.copy()
    values[origin - read.first_slot + 1 :, ~model.habits.is_tag] = np.nan
    return replace(read, values=values).since_first_value().until_last_value()


def _stuck_for(assays: Floats, screened: Screened) -> int:
    """For how many assays the newest value has stood, if that is no chance. Such a run is expected to go on."""
    newest = len(assays) - 1
    if screened.repeated[newest, 0]:
        return int(run_lengths(assays[~np.isnan(assays)])[-1])
    return 0 if screened.suspect[newest, 0] else stuck_run(assays)


def _estimate(
    model: Model, history: History, earlier: Integers, start: int, horizons: Integers
) -> tuple[Estimates, TrackRecord]:
    """Each form's estimates from the row `start`, and the track record brought up to it by the `earlier` assays."""
    steps, held_out = model.blend.steps, model.held_out
    rows = earlier[earlier >= held_out.slots[-1] - history.first_slot][-MOST_RECENT_ORIGINS:]
    origins = np.append(rows, start)
    # If every assay in the window was set aside, the last one in training stands in.
    assays = np.where(np.isnan(history.values[origins, 0]), held_out.assays[-1], history.values[origins, 0])

    # One query from each earlier origin, for the assay that followed it; then this origin's, for every horizon.
    followers = steps.followers(origins)[:-1, 0]
    to_next = np.where(followers < 0, steps.gap, origins[followers] - rows)
    which = np.append(np.arange(len(rows)), np.full(len(horizons), len(rows)))
    answers = np.array(model.forecaster.predict(history, Queries(origins, which, np.append(to_next, horizons))))

    recent = np.full((len(answers), len(origins), steps.count), np.nan)
    recent[:, :-1, 0] = answers[:, : len(rows)]
    since_training = TrackRecord.of(history.first_slot + origins, assays, Estimates(*recent), model.blend)
    return Estimates(*answers[:, len(rows) :]), held_out.followed_by(since_training)


def _past_errors(
    record: TrackRecord, observed: Floats, estimates: Estimates, nearest: NearestSteps, lost_share: float
) -> PastErrors:
    steps, blindness = nearest.columns, nearest.blindness
    news = record.changes(steps, blindness) - record.blind[:, steps]
    news[-1] = estimates.levels_with_news - estimates.levels
    return PastErrors(
        next_step=observed[:, 0] - record.changes(np.array([0]), nearest.next_blindness, lost_share)[:, 0],
        errors=observed[:, steps] - record.changes(steps, blindness, lost_share),
        news=news,
        steps_ahead=steps + 1,
    )


@dataclass(frozen=True)
class _Recipe:
    """How the forms' estimates become this forecast's values."""

    model: Model
    screened: Screened
    start_row: int  # of the newest assay that was not set aside
    last_assay: float
    horizons: Integers
    blindness: Floats
    shares: GuardShares

    def combine(self, estimates: Estimates) -> Floats:
        values = self.model.blend.apply(estimates, self.horizons, self.blindness)
        values += self.shares.own_past * (estimates.own_past - values)
        return np.asarray(values + self.shares.last_value * (self.last_assay - values))

    def as_reported(self, values: Floats) -> Floats:
        """At the target's present level, and within what is possible. One that has never been negative cannot be."""
        target = self.screened.history.variables[0]
        if target.minimum == -np.inf and self.model.never_negative and self.screened.never_negative:
            target = replace(target, minimum=0.0)
        return target.possible(self.screened.at_present_level(values))

    def values_with_still(self, name: str) -> Floats:
        history = replace(self.screened.history, values=self.screened.history.values.copy())
        column, rows = history.column(name), history.measured(name)
        column[rows] = column[rows].sum() / max(len(rows), 1)
        queries = Queries(np.array([self.start_row]), np.zeros_like(self.horizons), self.horizons)
        return self.as_reported(self.combine(self.model.forecaster.predict(history, queries)))
