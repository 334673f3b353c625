"""What every method's forecaster is asked, and what it answers. Blending, intervals and scores are built around it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from app.forecasting.history import Floats, History, Integers
from app.forecasting.series import TINY

Direction = Literal["up", "down", "both"]  # of the target when a variable rises; `both` for a peak or a trough


@dataclass(frozen=True)
class Steps:
    """The steps ahead that training can learn from: the `count` assays that follow an origin, `gap` slots apart."""

    gap: int
    count: int

    @property
    def horizons(self) -> Integers:
        return self.gap * np.arange(1, self.count + 1)

    def followers(self, slots: Integers) -> Integers:
        """For each of the assays in `slots` and each step, the position of the assay within half a gap of it, or −1."""
        earliest = slots[:, None] + self.horizons - (self.gap - 1) // 2
        found = np.minimum(np.searchsorted(slots, earliest.T).T, len(slots) - 1)  # sorted keys are searched faster
        return np.where((slots[found] >= earliest) & (slots[found] < earliest + self.gap), found, -1)

    def outcomes(self, slots: Integers, assays: Floats) -> Floats:
        """The values of the `followers`, or NaN. Only measured values are given, so no filled gap is ever learned."""
        return np.append(assays, np.nan)[self.followers(slots)]

    def at(self, by_step: Floats, horizons: Integers) -> Floats:
        """Read each row of a (rows, steps) table at its own horizon: on a line between steps, and level outside."""
        place = np.clip(horizons / self.gap - 1, 0, self.count - 1)
        before, rows = place.astype(int), np.arange(len(by_step))
        lower, upper = by_step[rows, before], by_step[rows, np.minimum(before + 1, self.count - 1)]
        return np.asarray(lower + (place - before) * (upper - lower))


class Queries(NamedTuple):
    """What to forecast. Each query is a horizon from one of some origins."""

    origins: Integers  # rows of the history, in order
    which: Integers  # for each query, its origin's position among them
    horizons: Integers  # for each query, in slots


class Estimates(NamedTuple):
    """Each query's answer from each form of a method. A method with one form gives it for all."""

    own_past: Floats  # from the target's assays alone, to fall back on
    rule_of_thumb: Floats  # with nothing fitted for a noisy target; the smoother it is, the nearer to `changes`
    changes: Floats  # from all that was known at the origin, as a change from the last assay
    levels: Floats  # from the same, as a function of the tags' levels
    levels_with_news: Floats  # likewise, but also from the tags since the origin, as far as the history has them


@dataclass(frozen=True)
class ErrorGrowth:
    """How the variance of a forecast's error is expected to grow, in the target's units, at some numbers of slots."""

    slots: Integers
    since_assay: Floats  # with the slots since the last assay, if every tag is known
    since_tags: Floats  # on top of that, with the slots since the last tag

    def without_tags(self, slots: Integers) -> Floats:
        return np.asarray(np.interp(slots, np.append(0, self.slots), np.append(0, self.since_tags)))

    def variance(self, horizons: Integers, blindness: Floats | float) -> Floats:
        """`blindness` runs from 0, where the tags up to the slot that is forecast are all known, to 1."""
        with_tags = np.interp(horizons, self.slots, self.since_assay) + TINY
        return np.asarray(with_tags + blindness * self.without_tags(horizons))


@dataclass(frozen=True)
class Influence:
    """How one variable bears on the target, in the history. It need not be a cause."""

    variable: str
    direction: Direction
    delay: int  # slots until the target moves most
    share: float  # of all that the variables explain


class Forecaster(Protocol):
    """A fitted method. It is a frozen dataclass of arrays and plain values, listed in `model.py` to be stored."""

    @property
    def names(self) -> tuple[str, ...]:
        """The variables that it reads, the target first."""

    @property
    def effects(self) -> Floats:
        """For each of `names` but the target, the standard deviation that it adds to a forecast; 0 for the target."""

    @property
    def error_growth(self) -> ErrorGrowth | None:
        """None if the method reads no tag after the origin, and has no view of its own errors."""

    @property
    def candidates(self) -> int:
        """How many attributes the method had to choose from."""

    @property
    def kept_lags(self) -> tuple[tuple[str, int], ...]:
        """The variable, and the slots before the origin, of each attribute that was chosen."""

    @property
    def influences(self) -> tuple[Influence, ...]:
        """The variables that matter, the most important first."""

    def predict(self, history: History, queries: Queries) -> Estimates:
        """No answer depends on an assay after its origin."""
