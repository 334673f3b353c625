"""Fits `auto`, stage by stage. Both LS-SVMs forecast the target's change from its last value, in working units."""

import numpy as np

from app.forecasting.auto.attributes import AttributeSeries, learn_scales
from app.forecasting.auto.delay_embedding import fit_delay_embedding
from app.forecasting.auto.forecaster import AutoForecaster
from app.forecasting.auto.input_features import learn_input_features
from app.forecasting.auto.late_lab import fit_late_lab
from app.forecasting.auto.own_past import OWN_LAGS, learn_own_past
from app.forecasting.auto.rbf_term import RBF_PENALTY, rbf_feature_map
from app.forecasting.auto.selection import Selector, Unexplained, candidates
from app.forecasting.auto.target_scale import learn_target_scale
from app.forecasting.history import History, Integers
from app.forecasting.lssvm import FeatureGroup, side_by_side, solve_primal
from app.forecasting.series import longest_silences, outcomes

FITTED_ASSAYS = 4000  # older ones would weigh under a sixth of the newest, and cost as much
HALF_LIFE = 1500  # assays over which a row's weight halves, because plants drift


def fit_auto(history: History, time_tolerance: Integers, select: Selector) -> AutoForecaster:
    """Fit on a history whose first column is the target, for each step ahead that `time_tolerance` has."""
    target, horizon = history.names[0], len(time_tolerance)
    assays, rows = history.column(target), history.measured(target)[-FITTED_ASSAYS:]

    # Each assay is an origin, and gives one row: the target's own past there, and the changes that followed.
    scale = learn_target_scale(assays)
    own_past = learn_own_past(assays, scale)
    own = own_past.features(history, rows)
    changes = outcomes(rows, scale.to_working(assays[rows]), horizon, time_tolerance) - own.last[:, None]
    weights = 0.5 ** (np.arange(len(rows))[::-1] / HALF_LIFE)
    overlap = np.ceil(np.arange(1, horizon + 1) / own_past.gap)

    # The first LS-SVM finds what the target's own past explains.
    own_coefficients = solve_primal(own.groups, changes, weights, overlap)
    own_fit = side_by_side(own.groups) @ own_coefficients

    # The reduction keeps the attributes that tell about the rest.
    scales = learn_scales(history)
    series = AttributeSeries.of(history, scales)
    kept = select(series, Unexplained(rows, residuals=changes - own_fit, known=own.linear))
    inputs, input_groups = learn_input_features(series, rows, kept, horizon)

    # The second LS-SVM has a linear kernel on all the features, plus an RBF kernel on a few.
    linear_groups = own.groups + input_groups
    features, own_count = side_by_side(linear_groups), len(own_coefficients)
    feature_map = rbf_feature_map(features, own_count, len(kept.attributes))
    groups = [*linear_groups, FeatureGroup(feature_map.predict(features), RBF_PENALTY)]
    solution = solve_primal(groups, changes, weights, overlap, guess=own_fit)
    full_coefficients, rbf_coefficients = np.vsplit(solution, [features.shape[1]])
    rbf_term = feature_map.weighted(rbf_coefficients)
    full_fit = features @ full_coefficients + rbf_term.predict(features)

    # Two further fits try to improve on it. Each is None where it has nothing to add.
    names = tuple(name for name in history.names if name == target or name in kept.variables)
    read = history.select(names)
    late_lab = fit_late_lab(series, rows, kept.tags, features, changes - full_fit, overlap)
    delay_embedding = fit_delay_embedding(
        read.between(read.first_slot + rows[0], read.last_slot),
        time_tolerance,
        rival=scale.from_working(own.last[:, None] + full_fit),
    )

    lags = kept.lags() | {(target, lag * own_past.gap) for lag in range(OWN_LAGS)}
    return AutoForecaster(
        names=names,
        own_past=own_past,
        own_coefficients=own_coefficients,
        scales=scales.of([history.index(name) for name in names]),
        inputs=inputs,
        full_coefficients=full_coefficients,
        rbf_term=rbf_term,
        late_lab=late_lab,
        delay_embedding=delay_embedding,
        disagreement=float(((full_fit - own_fit)[:, 0] ** 2).mean()),
        longest_silences=longest_silences(read.values),
        importance=inputs.importance(names, features[:, own_count:], full_coefficients[own_count:]),
        candidates=OWN_LAGS + len(candidates(history.names)),
        kept_lags=tuple((name, lag) for name in names for lag in sorted(lag for of, lag in lags if of == name)),
    )
