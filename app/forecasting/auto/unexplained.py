"""The decision that both of `auto`'s reductions try to approximate: what the target's own past leaves unexplained."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.forecasting.history import Floats, Integers
from app.forecasting.roughsets.reducts import Conditions, Reduct

LAG_CHARGE = 1.5  # nats for each e-fold of the lag, as long dead times are rare and there are many to try

# Takes the conditions, the decisions, each attribute's charge, and the features that are known; as `reduce` does.
Reducer = Callable[[Conditions, Floats, Floats, Floats], Reduct]


@dataclass(frozen=True)
class Unexplained:
    origins: Integers  # rows of the history
    residuals: Floats  # (origins, steps), with NaN where no assay followed
    known: Floats  # (origins, features) that are in use already

    def newest(self, count: int) -> "Unexplained":
        return Unexplained(self.origins[-count:], self.residuals[-count:], self.known[-count:])


def charges(variables: int, lags: Integers) -> Floats:
    """About the nats that it takes to name an attribute: more with more variables, and more for a longer lag."""
    return np.asarray(np.log(variables) + LAG_CHARGE * np.log1p(lags))
