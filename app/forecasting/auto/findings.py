"""What each form of `auto` found out about a variable, and how that is told to the plant."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.forecasting.forecaster import Direction, Influence
from app.forecasting.history import Floats
from app.forecasting.series import TINY


@dataclass(frozen=True)
class Finding:
    variable: str
    variance: float  # that it adds to the form's forecasts, in working units
    direction: Direction
    delay: int
    kept_lags: tuple[int, ...]  # before the origin; none if no reduction kept it


def variances(names: Sequence[str], findings: Sequence[Finding]) -> Floats:
    """What each variable but the target adds, in the form where it adds most."""
    added = np.zeros(len(names))
    np.maximum.at(added, [names.index(each.variable) for each in findings], [each.variance for each in findings])
    added[0] = 0
    return added


def influences(names: Sequence[str], findings: Sequence[Finding]) -> tuple[Influence, ...]:
    """Each variable that a reduction kept, as the first of the findings that kept it describes it."""
    added = variances(names, findings)
    shares = dict(zip(names, (added / (added.sum() + TINY)).tolist(), strict=True))
    first = {each.variable: each for each in reversed(findings) if each.kept_lags and each.variable != names[0]}
    found = (Influence(name, each.direction, each.delay, shares[name]) for name, each in first.items())
    return tuple(sorted(found, key=lambda influence: -influence.share))
