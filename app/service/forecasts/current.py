"""A target's current forecast, as it is stored in its stream's row."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import orjson

from app.labfiles import Qualifier

LEVEL = 0.9  # of the stored intervals, and of the backtest's

Numbers = list[float | None]  # one for each horizon


class Step(NamedTuple):
    """The forecast for one slot."""

    horizon: int
    value: float | None = None
    lower: float | None = None
    upper: float | None = None
    p_off_spec: float | None = None


@dataclass(frozen=True)
class Reported:
    """A value as the lab gave it."""

    time: int
    value: float
    qualifier: Qualifier | None = None


@dataclass(frozen=True)
class CurrentForecast:
    """These names are the stored format. A new field needs a default, since stored rows lack it."""

    issued_at: int
    # For every horizon up to the stream's, and then for the `later_horizons`.
    values: Numbers
    lower: Numbers
    upper: Numbers
    p_off_spec: Numbers
    later_horizons: list[int] = field(default_factory=list)  # from the present on, as far as the tags reach
    origin: int | None = None
    last_value: float | None = None
    last_assay: Reported | None = None
    # Samples may be dated a little ahead of the clock. These are the time and the mean of each slot with an assay,
    # from the present one up to the origin.
    assayed_ahead: list[tuple[int, float]] = field(default_factory=list)
    usual_gap: int | None = None
    model: int | None = None  # that made these numbers; None if they only repeat the last assay
    trained_at: int | None = None
    assays_needed: int = 0
    live_skill: float | None = None
    doubts: dict[str, str] = field(default_factory=dict)  # the words for each, by its code
    contributions: dict[str, list[float]] | None = None

    @property
    def horizons(self) -> list[int]:
        return [*range(1, len(self.values) - len(self.later_horizons) + 1), *self.later_horizons]

    @property
    def steps(self) -> dict[int, Step]:
        """By horizon."""
        columns = zip(self.horizons, self.values, self.lower, self.upper, self.p_off_spec, strict=True)
        return {step.horizon: step for step in map(Step._make, columns)}

    def at_level(self, level: float) -> "CurrentForecast":
        """All that can be said of a stored forecast without its model and history: other bounds would need those."""
        absent: Numbers = [None] * len(self.values)
        return self if level == LEVEL else replace(self, lower=absent, upper=absent)


def to_json(forecasts: dict[str, CurrentForecast]) -> str:
    return orjson.dumps(forecasts).decode()


def from_json(document: str) -> dict[str, CurrentForecast]:
    return {target: _from_fields(**fields) for target, fields in orjson.loads(document).items()}


def _from_fields(last_assay: dict[str, Any] | None = None, **fields: Any) -> CurrentForecast:
    return CurrentForecast(**fields, last_assay=Reported(**last_assay) if last_assay else None)
