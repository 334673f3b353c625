"""What `auto` offers the rough-set reduction, and the features that it builds on what is kept."""

import numpy as np

from app.forecasting.auto.attributes import View, attribute_grid, tabulate
from app.forecasting.auto.late_lab import LEADS, moves_after
from app.forecasting.auto.own_past import CHANGES
from app.forecasting.history import Floats, Integers
from app.forecasting.roughsets.dynamic_reducts import reduce
from app.forecasting.series import typical_size

LAGS = 32
LAG_CHARGE = 1.5
MOST_TAGS = 4
HORIZON_GROUPS = (1, 3, 8, 24)  # the steps up to each of these, and those after the last, make one decision

KEPT_PENALTY = 400.0
DISTANCE_PENALTIES = np.array([400.0, 400.0, 400.0, 3200.0])  # a level drifts, so it is trusted least
CHANGE_PENALTY = 600.0


def candidates(variables: int) -> Integers:
    """The attributes on offer, as rows of (column, view, lag). The target's newest lags are always used."""
    others = np.arange(1, variables)
    return np.vstack(
        [
            attribute_grid(others, [View.MEDIUM], np.arange(LAGS)),
            attribute_grid(others, [View.FAST, View.SLOW], [0]),
            attribute_grid([0], [View.MEDIUM], np.arange(CHANGES + 1, LAGS)),
        ]
    )


def kept_attributes(views: Floats, rows: Integers, residuals: Floats, known: Floats) -> Integers:
    """The candidates that tell about the `residuals` which the target's own past, `known`, leaves."""
    offered = candidates(views.shape[2])
    charges = _charges(views.shape[2], offered[:, 2])
    return offered[reduce(tabulate(views, rows, offered), _decisions(residuals), charges, known)]


def kept_tags(
    values: Floats, views: Floats, rows: Integers, tags: Integers, residuals: Floats, known: Floats
) -> Integers:
    """The tags whose moves after the origin tell about the `residuals`, as rows of (column, lead)."""
    offered = np.column_stack([np.tile(tags, len(LEADS)), np.repeat(LEADS, len(tags))])
    if not len(tags):
        return offered
    moves, _ = moves_after(values, views, rows, tags)
    kept = offered[reduce(moves, _decisions(residuals), _charges(views.shape[2], offered[:, 1]), known)]
    return kept[np.isin(kept[:, 0], list(dict.fromkeys(kept[:, 0]))[:MOST_TAGS])]


def feature_groups(kept: Integers, tags: Integers, horizon: int) -> list[tuple[Integers, Floats | float]]:
    """The groups of attributes that the LS-SVM is given, each with the penalty that it starts from.

    A dead time that shows at one lag for the next step shows at shorter lags for the later steps, so a kept
    attribute brings its variable's changes over those lags.
    """
    groups: list[tuple[Integers, Floats | float]] = [(kept, KEPT_PENALTY)]
    for column in np.union1d(kept[:, 0], tags):
        lags = kept[kept[:, 0] == column, 2][:, None] + np.arange(1 - min(horizon, LAGS), 2)
        lags = np.union1d(lags[lags >= 0], np.arange(CHANGES))
        groups.append((attribute_grid([column], [View.CHANGE], lags), CHANGE_PENALTY))
        if column:
            distances = attribute_grid([column], [View.FAST, View.MEDIUM, View.SLOW, View.LEVEL], [0])
            groups.append((distances, DISTANCE_PENALTIES))
    return groups


def _decisions(residuals: Floats) -> Floats:
    squashed = np.tanh(np.nan_to_num(residuals) / (1.5 * typical_size(np.nan_to_num(residuals))))
    return np.column_stack([steps.mean(axis=1) for steps in np.hsplit(squashed, HORIZON_GROUPS) if steps.size])


def _charges(variables: int, lags: Integers) -> Floats:
    """About the nats that it takes to name an attribute: more with more variables, and more for a longer lag."""
    return np.asarray(np.log(variables) + LAG_CHARGE * np.log1p(lags))
