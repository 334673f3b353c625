"""A target's current forecast, as it is stored in its stream's row."""

from dataclasses import dataclass, field, replace

import orjson

LEVEL = 0.9  # of the stored intervals, and of the backtest's

Numbers = list[float | None]  # one for each horizon


@dataclass(frozen=True)
class CurrentForecast:
    """These names are the stored format. A new field needs a default, since stored rows lack it."""

    issued_at: int
    values: Numbers
    lower: Numbers
    upper: Numbers
    p_off_spec: Numbers
    origin: int | None = None
    last_value: float | None = None
    usual_gap: int | None = None
    model: int | None = None  # that made these numbers; None if they only repeat the last assay
    trained_at: int | None = None
    assays_needed: int = 0
    live_skill: float | None = None
    doubts: dict[str, str] = field(default_factory=dict)  # the words for each, by its code
    contributions: dict[str, list[float]] | None = None

    @property
    def highest_p_off_spec(self) -> float | None:
        return max((p for p in self.p_off_spec if p is not None), default=None)

    def at_level(self, level: float) -> "CurrentForecast":
        """All that can be said of a stored forecast without its model and history: other bounds would need those."""
        absent: Numbers = [None] * len(self.values)
        return self if level == LEVEL else replace(self, lower=absent, upper=absent)


def to_json(forecasts: dict[str, CurrentForecast]) -> str:
    return orjson.dumps(forecasts).decode()


def from_json(document: str) -> dict[str, CurrentForecast]:
    return {target: CurrentForecast(**fields) for target, fields in orjson.loads(document).items()}
