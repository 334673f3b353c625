"""Which attributes `auto` uses: what it offers the rough-set reduction, and two choices without one, to compare."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from app.forecasting.auto.attributes import Attribute, AttributeSeries, Transform, combinations
from app.forecasting.auto.late_lab import TagMove, moves_after, tag_moves
from app.forecasting.auto.own_past import OWN_LAGS
from app.forecasting.history import Floats, Integers
from app.forecasting.roughsets.dynamic_reducts import fuzzy_membership, reduce
from app.forecasting.series import in_typical_sizes, typical_size

LAGS = 32  # on an hourly grid, dead times of over a day
REDUCED_ASSAYS = 2000  # the newest; the reduction's table is the largest thing in a training
LAG_CHARGE = 1.5  # nats for each e-fold of the lag, as long dead times are rare and there are many to try
LARGEST_KNOWN = 4  # typical sizes; what is known is taken out by least squares, which an outlier would tilt
HORIZON_GROUPS = (1, 3, 8, 24)  # the steps up to each of these, and those after the last, make one decision
MOST_TAGS = 4  # each adds a feature for every lead
UNREDUCED_LAGS = (0, 7)  # what each variable gives when there is no reduction: now, and a shift of hours ago


@dataclass(frozen=True)
class Unexplained:
    """What the target's own past leaves for the other variables to explain."""

    rows: Integers  # the origins
    residuals: Floats  # (rows, horizon), with NaN where there is no assay
    known: Floats  # (rows, features) that are in use already


@dataclass(frozen=True)
class Selection:
    attributes: Sequence[Attribute] = ()
    moves: Sequence[TagMove] = ()
    tags: tuple[str, ...] = ()  # the variables of `moves`, in the history's order

    @property
    def variables(self) -> set[str]:
        return {attribute.variable for attribute in self.attributes} | set(self.tags)

    def lags(self) -> set[tuple[str, int]]:
        """Each variable and lag that was kept. A move after the origin has a negative lag."""
        before = {(attribute.variable, attribute.lag) for attribute in self.attributes}
        return before | {(move.tag, -move.lead) for move in self.moves}


Selector = Callable[[AttributeSeries, Unexplained], Selection]


def candidates(names: Sequence[str]) -> list[Attribute]:
    """The attributes on offer. The target comes first in `names`, and its newest lags are always used."""
    target, *others = names
    return [
        *combinations(others, [Transform.FROM_MEDIUM_MEAN], range(LAGS)),
        *combinations(others, [Transform.FROM_FAST_MEAN, Transform.FROM_SLOW_MEAN], [0]),
        *combinations([target], [Transform.FROM_MEDIUM_MEAN], range(OWN_LAGS, LAGS)),
    ]


def by_reduction(series: AttributeSeries, unexplained: Unexplained) -> Selection:
    """Reduce the attributes known at the origin, and then the tags' moves after it."""
    names, newest = series.history.names, slice(-REDUCED_ASSAYS, None)
    rows, decisions = unexplained.rows[newest], _decisions(unexplained.residuals[newest])
    known = np.clip(unexplained.known[newest], -LARGEST_KNOWN, LARGEST_KNOWN)

    offered = candidates(names)
    charges = _charges(len(names), [attribute.lag for attribute in offered])
    attributes = list(compress(offered, reduce(series.table(rows, offered), decisions, charges, known)))

    tags = [variable.name for variable in series.history.variables[1:] if not variable.is_target]
    if not tags:
        return Selection(attributes)
    kept_table = series.table(rows, attributes)
    known = np.hstack([known, in_typical_sizes(kept_table, typical_size(kept_table))])
    offered_moves, (table, _) = tag_moves(tags), moves_after(series, rows, tags)
    charges = _charges(len(names), [move.lead for move in offered_moves])
    moves = list(compress(offered_moves, reduce(table, decisions, charges, known)))
    first_tags = list(dict.fromkeys(move.tag for move in moves))[:MOST_TAGS]
    moves = [move for move in moves if move.tag in first_tags]
    return Selection(attributes, moves, tuple(tag for tag in tags if tag in first_tags))


def no_variable(series: AttributeSeries, unexplained: Unexplained) -> Selection:
    return Selection()


def every_variable(series: AttributeSeries, unexplained: Unexplained) -> Selection:
    return Selection(combinations(series.history.names[1:], [Transform.FROM_MEDIUM_MEAN], UNREDUCED_LAGS))


def _decisions(residuals: Floats) -> Floats:
    """The (rows, groups of steps) decisions: how far each row is "higher than expected"."""
    memberships = fuzzy_membership(np.nan_to_num(residuals))
    return np.column_stack([steps.mean(axis=1) for steps in np.hsplit(memberships, HORIZON_GROUPS) if steps.size])


def _charges(variables: int, lags: list[int]) -> Floats:
    """About the nats that it takes to name an attribute: more with more variables, and more for a longer lag."""
    return np.asarray(np.log(variables) + LAG_CHARGE * np.log1p(lags))
