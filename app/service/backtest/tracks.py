"""One target's forecasts in a backtest, beside its assays."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from app.forecasting import History, Model
from app.forecasting.forecaster import Influence
from app.forecasting.grid import Grid, Ints
from app.forecasting.history import Flags, Floats
from app.forecasting.scores import Scores, score
from app.service.backtest.estimates import LastEstimates
from app.service.forecasts import scoring
from app.service.forecasts.current import CurrentForecast, Step
from app.service.streams.health import Status


@dataclass(frozen=True)
class LeftOut:
    """Successive values of one variable that count in no score, for one reason."""

    variable: str
    reason: Literal[scoring.Reason, "misdated"]
    count: int
    first: int  # times
    last: int


@dataclass(frozen=True)
class Track:
    """Each table is (origins, horizon), with NaN for an absent assay or bound."""

    origins: Ints
    status: list[Status]  # by origin
    last_value: Floats  # by origin
    value: Floats
    lower: Floats
    upper: Floats
    actual: Floats
    left_out: Flags  # a table of the forecasts that are not scored, though they have an assay
    kept: dict[tuple[str, int], float]  # the share of the models that kept each variable and lag
    influences: tuple[Influence, ...]  # of the last model
    last_estimates: LastEstimates | None  # None where they would add nothing

    def scores(self, steps: slice = slice(None)) -> Scores:
        tables = np.where(self.left_out, np.nan, self.actual), self.value, self.lower, self.upper
        actual, value, lower, upper = (table[:, steps] for table in tables)
        return score(actual, value, self.last_value[:, None], lower, upper)


@dataclass
class Log:
    """Gathers a track without holding on to its models, of which a long replay makes thousands."""

    model: Model
    trainings: int = 0
    attributes: Counter[tuple[str, int]] = field(default_factory=Counter)
    by_origin: dict[int, tuple[Status, float | None, Floats]] = field(default_factory=dict)
    last_estimates: dict[int, Step] = field(default_factory=dict)  # by origin

    @property
    def newest_origin(self) -> int:
        return next(reversed(self.by_origin))

    def note(self, model: Model, origin: int, made: CurrentForecast, status: Status) -> None:
        """A second forecast from one origin, as from the slot that the start divides, replaces the first."""
        if model is not self.model or not self.trainings:
            self.model = model
            self.trainings += 1
            self.attributes.update({(each.variable, each.lag) for each in model.summary().inputs})
        numbers = np.array([made.values, made.lower, made.upper], dtype=float)[:, : model.horizon]
        self.by_origin[origin] = status, made.last_value, numbers

    def track(self, history: History, is_estimated: bool) -> Track:
        origins = np.array(list(self.by_origin))
        status, last_value, numbers = zip(*self.by_origin.values(), strict=True)
        value, lower, upper = np.stack(numbers, axis=1)
        assays = np.append(history.column(self.model.target), [np.nan] * self.model.horizon)
        origin_rows = origins[:, None] - history.first_slot
        rows = origin_rows + np.arange(1, self.model.horizon + 1)
        is_left_out = scoring.is_left_out(assays)
        return Track(
            origins=origins,
            status=list(status),
            last_value=np.array(last_value),
            value=value,
            lower=lower,
            upper=upper,
            actual=assays[rows],
            left_out=(is_left_out[rows] | is_left_out[origin_rows]) & ~np.isnan(assays[rows]),
            kept={attribute: count / self.trainings for attribute, count in self.attributes.items()},
            influences=self.model.summary().influences,
            last_estimates=LastEstimates.of(history, self.model.target, self.last_estimates) if is_estimated else None,
        )


def runs_left_out(history: History, target: str, grid: Grid, first_slot: int) -> list[LeftOut]:
    """From `first_slot` on."""
    rows, runs = history.measured(target), []
    rows = rows[rows >= first_slot - history.first_slot]
    for reason, flags in scoring.left_out(history.column(target)).items():
        edges = np.flatnonzero(np.diff(flags[rows], prepend=False, append=False))
        for start, end in edges.reshape(-1, 2).tolist():
            first, last = grid.times(history.first_slot + rows[[start, end - 1]]).tolist()
            runs.append(LeftOut(target, reason, end - start, first, last))
    return runs
