"""The features that the full LS-SVM gets from the attributes that were kept."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.forecasting.auto.changes.attributes import Attribute, AttributeSeries, Transform, combinations
from app.forecasting.auto.changes.selection import LAGS
from app.forecasting.history import Flags, Floats, Integers
from app.forecasting.lssvm import FeatureGroup
from app.forecasting.series import in_typical_sizes, typical_size

NEWEST_CHANGES = 3  # of each kept variable are always used, as they are of the target

# The penalties that the groups start from. They are above the own past's, so an input needs more evidence to count.
KEPT_PENALTY = 400.0
CHANGE_PENALTY = 600.0
PRESENT_PENALTIES = {
    Transform.FROM_FAST_MEAN: 400.0,
    Transform.FROM_MEDIUM_MEAN: 400.0,
    Transform.FROM_SLOW_MEAN: 400.0,
    Transform.LEVEL: 3200.0,  # a level drifts, so it is trusted least
}


@dataclass(frozen=True)
class InputFeatures:
    attributes: tuple[Attribute, ...]  # the kept ones first
    sizes: Floats  # the typical size of each, in training

    def table(self, series: AttributeSeries, rows: Integers) -> Floats:
        return in_typical_sizes(series.table(rows, self.attributes), self.sizes)

    def of_variable(self, name: str) -> Flags:
        return np.array([attribute.variable == name for attribute in self.attributes], dtype=bool)

    def variances(self, names: Sequence[str], table: Floats, coefficients: Floats) -> Floats:
        """The variance that each variable's features add to a fit."""
        return np.array([(table[:, its] @ coefficients[its]).var() for its in map(self.of_variable, names)])


def learn_input_features(
    series: AttributeSeries, rows: Integers, kept: Sequence[Attribute], horizon: int
) -> tuple[InputFeatures, list[FeatureGroup]]:
    """The kept attributes and each kept variable's changes and present state; and their groups at `rows`."""
    attributes: list[Attribute] = []
    groups: list[FeatureGroup] = []

    def add_group(members: Sequence[Attribute], penalty: Floats | float) -> None:
        table = series.table(rows, members)
        attributes.extend(members)
        groups.append(FeatureGroup(in_typical_sizes(table, typical_size(table)), penalty))

    add_group(kept, KEPT_PENALTY)
    target = series.history.names[0]
    for name in sorted({attribute.variable for attribute in kept}, key=series.history.index):
        add_group(combinations([name], [Transform.CHANGE], _change_lags(kept, name, horizon)), CHANGE_PENALTY)
        if name != target:  # whose present state is in its own past
            add_group(combinations([name], PRESENT_PENALTIES, [0]), np.array(list(PRESENT_PENALTIES.values())))
    return InputFeatures(tuple(attributes), typical_size(series.table(rows, attributes))), groups


def _change_lags(kept: Sequence[Attribute], name: str, horizon: int) -> list[int]:
    """A dead time that shows at one lag for the next step shows one lag sooner for each later step.

    One lag later is taken too, as a dead time need not be a whole number of slots.
    """
    lags = set(range(NEWEST_CHANGES))
    for attribute in kept:
        if attribute.variable == name:
            shortest, longest = attribute.lag - (min(horizon, LAGS) - 1), attribute.lag + 1
            lags.update(range(max(shortest, 0), longest + 1))
    return sorted(lags)
