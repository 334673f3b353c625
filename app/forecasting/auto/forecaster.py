"""The default forecaster: the target's own past and a rough-set reduct of the rest, feeding weighted LS-SVMs."""

from dataclasses import dataclass, replace

import numpy as np

from app.forecasting.auto.attractor import Attractor, fit_attractor
from app.forecasting.auto.attributes import Scales, View, attribute_grid, bounded, learn_scales, tabulate, views_of
from app.forecasting.auto.guards import WATCHED_ASSAYS, doubt_in_inputs, lean_on_last_value
from app.forecasting.auto.late_lab import LateLab, fit_late_lab
from app.forecasting.auto.own_past import CHANGES, LINEAR_GROUPS, PENALTIES, STATE, OwnPast, learn_own_past
from app.forecasting.auto.selection import candidates, feature_groups, kept_attributes, kept_tags
from app.forecasting.history import Floats, History, Integers
from app.forecasting.lssvm import Terms, landmark_basis, rbf_kernel, solve_primal
from app.forecasting.series import ages, outcomes, patience_for, typical_size

FITTED_ASSAYS = 4000
REDUCED_ASSAYS = 2000
HALF_LIFE = 1500  # assays
LANDMARKS = 40
BENT_ATTRIBUTES = 6
BEND_PENALTY = 10.0


@dataclass(frozen=True)
class Bend:
    """The RBF part of the kernel, over a few of the linear features, on landmarks."""

    features: Integers
    emphasis: Floats
    landmarks: Floats
    width: float
    alpha: Floats  # (landmarks, outputs)

    def predict(self, features: Floats) -> Floats:
        states = np.arcsinh(features[:, self.features]) * self.emphasis
        return rbf_kernel(states, self.landmarks, self.width) @ self.alpha


@dataclass(frozen=True)
class AutoForecaster:
    """Two LS-SVMs of the change from the last value: one on the target's own past `alone`, and the `full` one."""

    names: tuple[str, ...]  # the target, then the other variables read
    candidates: int
    kept: Integers  # rows of (column, lag)
    own: OwnPast
    scales: Scales
    inputs: Integers  # rows of (column, view, lag)
    sizes: Floats
    alone: Floats  # (features, horizon)
    full: Floats
    bend: Bend
    disagreement: float  # the mean squared difference between the two, one step ahead, in training
    patience: Integers  # for each variable, the slots of silence after which it is dead
    importance: Floats  # each variable's share of what the inputs add
    late_lab: LateLab | None
    attractor: Attractor | None

    @property
    def tags(self) -> tuple[str, ...]:
        """The inputs that are read after the origin."""
        return tuple(self.names[column] for column in self.late_lab.columns) if self.late_lab else ()

    def kept_lags(self) -> list[tuple[str, int]]:
        own = {(0, lag * self.own.gap) for lag in range(CHANGES + 1)}
        return [(self.names[column], lag) for column, lag in sorted(own | set(map(tuple, self.kept.tolist())))]

    def predict(self, history: History, rows: Integers, without: str | None = None) -> Floats:
        """The (leads, rows, horizon) forecasts from each of `rows`, having seen 0, 1, … further slots of the tags.

        In the last row, the input `without` is taken to be at rest, which shows how much it moved that forecast.
        """
        history = history.select(self.names)
        assayed = history.measured(self.names[0])
        watched = np.append(assayed[assayed < rows[0]][-WATCHED_ASSAYS:], rows)
        last, tables = self.own.features(history, watched)
        views = views_of(self.scales.standard(history.values))
        features = np.hstack([*tables, bounded(tabulate(views, watched, self.inputs), self.sizes)])
        alone = features[:, : len(self.alone)] @ self.alone
        muted = self.names.index(without) if without else -1
        shifts = np.zeros((1, *alone.shape))
        if self.late_lab:
            shifts = np.vstack([shifts, self.late_lab.shifts(history.values, views, watched, features, muted)])
        features[-1, len(self.alone) :][self.inputs[:, 0] == muted] = 0
        full = features @ self.full + self.bend.predict(features) + shifts
        if self.attractor:
            trust = self.attractor.trust
            second = self.own.to_working(self.attractor.forecaster.predict(history, watched, without)) - last[:, None]
            full[:, :, : len(trust)] += trust * (second - full[:, :, : len(trust)])
        lost = (ages(history.values)[watched] > self.patience) @ self.importance
        # The change from each origin to the next assay, if that came on time.
        came = np.where(np.diff(watched) <= self.own.gap, np.diff(last), np.nan)
        doubt = np.maximum(doubt_in_inputs(came, alone[:, 0], full[0, :, 0], self.disagreement), lost)
        changes = full + doubt[:, None] * (alone - full[0])
        changes -= lean_on_last_value(came, changes[0]) * changes[0]
        return self.own.from_working(last[:, None] + changes)[:, -len(rows) :]


def fit_auto(history: History, time_tolerance: Integers, method: str) -> AutoForecaster:
    """Fit on a history whose first column is the target, for as many steps as `time_tolerance` has."""
    values, horizon = history.values, len(time_tolerance)
    assayed = history.measured(history.names[0])
    rows, newest = assayed[-FITTED_ASSAYS:], slice(-REDUCED_ASSAYS, None)
    own = learn_own_past(values[:, 0])
    last, tables = own.features(history, rows)
    changes = outcomes(rows, own.to_working(values[rows, 0]), horizon, time_tolerance) - last[:, None]
    weights = 0.5 ** (np.arange(len(rows))[::-1] / HALF_LIFE)
    overlap = np.ceil(np.arange(1, horizon + 1) / own.gap)

    # First what the target's own past explains.
    terms = [Terms(table, penalty) for table, penalty in zip(tables, PENALTIES.values(), strict=True)]
    alone = solve_primal(terms, changes, weights, overlap)
    own_fit = np.hstack(tables) @ alone

    # Then the reduction of the rest, and a second fit with what it keeps.
    scales = learn_scales(values)
    views = views_of(scales.standard(values))
    known = np.clip(np.hstack(tables[:LINEAR_GROUPS]), -4, 4)
    kept, leads = _choose(history, views, rows[newest], (changes - own_fit)[newest], known[newest], method)
    tags = np.unique(leads[:, 0])
    groups = feature_groups(kept, tags, horizon)
    inputs = np.vstack([attributes for attributes, _ in groups])
    sizes = typical_size(tabulate(views, rows, inputs))
    for attributes, penalty in groups:
        table = tabulate(views, rows, attributes)
        terms.append(Terms(bounded(table, typical_size(table)), penalty))
    features = np.hstack([group.table for group in terms])

    basis = _bend_basis(features, len(alone), len(kept))
    terms.append(Terms(basis.predict(features), BEND_PENALTY))
    full, curved = np.vsplit(solve_primal(terms, changes, weights, overlap, guess=own_fit), [features.shape[1]])
    bend = replace(basis, alpha=basis.alpha @ curved)
    fit = features @ full + bend.predict(features)

    # From here on, columns count only the variables that the machine reads.
    read = np.union1d(inputs[:, 0], [0])
    history, views = history.select([history.names[column] for column in read]), views[:, :, read]
    late_lab = None
    if len(tags):
        columns = np.searchsorted(read, tags)
        late_lab = fit_late_lab(history.values, views, rows, columns, features, changes - fit, overlap)
    shown = np.vstack([kept[:, [0, 2]], leads * [1, -1]])
    shown[:, 0], inputs[:, 0] = np.searchsorted(read, shown[:, 0]), np.searchsorted(read, inputs[:, 0])
    fitted = history.between(history.first_slot + rows[0], history.last_slot)
    return AutoForecaster(
        names=history.names,
        candidates=len(candidates(values.shape[1])) + CHANGES + 1,
        kept=shown,
        own=own,
        scales=scales.of(read),
        inputs=inputs,
        sizes=sizes,
        alone=alone,
        full=full,
        bend=bend,
        disagreement=float(((fit - own_fit)[:, 0] ** 2).mean()),
        patience=patience_for(history.values),
        importance=_worth(features[:, len(alone) :], full[len(alone) :], inputs[:, 0], len(read)),
        late_lab=late_lab,
        attractor=fit_attractor(fitted, time_tolerance, own.from_working(last[:, None] + fit)),
    )


def _choose(
    history: History, views: Floats, rows: Integers, residuals: Floats, known: Floats, method: str
) -> tuple[Integers, Integers]:
    """The (column, view, lag) attributes and the (column, lead) tags to use. The two ablations skip the reduction."""
    if method != "auto":
        columns = np.arange(1, len(history.names) if method == "auto-all" else 1)
        return attribute_grid(columns, [View.MEDIUM], [0, 7]), np.zeros((0, 2), dtype=np.int64)
    tags = np.flatnonzero([not variable.is_target for variable in history.variables[1:]]) + 1
    kept = kept_attributes(views, rows, residuals, known)
    table = tabulate(views, rows, kept)
    known = np.hstack([known, bounded(table, typical_size(table))])
    return kept, kept_tags(history.values, views, rows, tags, residuals, known)


def _bend_basis(features: Floats, own_count: int, kept_count: int) -> Bend:
    """The kernel's feature map, over a short state of the target and the first attributes kept."""
    bent = np.r_[STATE, own_count + np.arange(min(kept_count, BENT_ATTRIBUTES))]
    emphasis = np.where(bent < own_count, 0.4, 1.0)  # the own past has nonlinear features already
    states = np.arcsinh(features[:, bent]) * emphasis
    landmarks = states[np.linspace(0, len(states) - 1, LANDMARKS).astype(int)]
    width = float(np.sqrt(states.var(axis=0).sum())) + 1e-3
    return Bend(bent, emphasis, landmarks, width, landmark_basis(landmarks, width))


def _worth(features: Floats, coefficients: Floats, columns: Integers, variables: int) -> Floats:
    """Each variable's share of the variance that the inputs' features add to the fit."""
    spread = np.array([(features[:, columns == j] @ coefficients[columns == j]).var() for j in range(variables)])
    return np.asarray(spread / max(spread.sum(), 1e-100))
