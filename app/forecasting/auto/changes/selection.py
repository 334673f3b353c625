"""What the forecaster of changes offers the rough-set reduction: every variable, at lags before the origin."""

from collections.abc import Sequence

import numpy as np

from app.forecasting.auto.changes.attributes import Attribute, AttributeSeries, Transform, combinations
from app.forecasting.auto.changes.own_past import OWN_LAGS
from app.forecasting.auto.unexplained import Reducer, Unexplained, charges
from app.forecasting.history import Floats, Integers
from app.forecasting.roughsets.approximations import high

LAGS = 32  # on an hourly grid, dead times of over a day
REDUCED_ASSAYS = 2000  # the newest; an effect too weak to show in them is too weak to use
STEP_GROUPS = (1, 3, 8, 24)  # the steps up to each of these, and those after the last, make one decision


def candidates(names: Sequence[str]) -> list[Attribute]:
    """The attributes on offer. The target comes first in `names`, and its newest lags are always used."""
    target, *others = names
    return [
        *combinations(others, [Transform.FROM_MEDIUM_MEAN], range(LAGS)),
        *combinations(others, [Transform.FROM_FAST_MEAN, Transform.FROM_SLOW_MEAN], [0]),
        *combinations([target], [Transform.FROM_MEDIUM_MEAN], range(OWN_LAGS, LAGS)),
    ]


def select(series: AttributeSeries, unexplained: Unexplained, reduce: Reducer) -> list[Attribute]:
    """The attributes that tell about the steps ahead, the most telling first."""
    offered, unexplained = candidates(series.history.names), unexplained.newest(REDUCED_ASSAYS)

    def conditions(numbers: Integers) -> Floats:
        return series.table(unexplained.origins, [offered[number] for number in numbers])

    prices = charges(len(series.history.names), np.array([attribute.lag for attribute in offered]))
    reduct = reduce(conditions, _decisions(unexplained.residuals), prices, unexplained.known)
    return [offered[number] for number in reduct.kept]


def _decisions(residuals: Floats) -> Floats:
    """For each origin and group of steps, how far the assays were higher than expected."""
    excess = high(np.nan_to_num(residuals)) - 0.5
    return np.column_stack([steps.mean(axis=1) for steps in np.hsplit(excess, STEP_GROUPS) if steps.size])
