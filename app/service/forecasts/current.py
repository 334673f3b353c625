"""A target's current forecast, as it is stored with its stream."""

from dataclasses import dataclass, field

import orjson

LEVEL = 0.9  # of the stored intervals, and of the backtest's


@dataclass
class Outlook:
    """Each list has an entry for each horizon. `doubts` maps a code to the words for it."""

    issued_at: int
    values: list[float | None]
    lower: list[float | None]
    upper: list[float | None]
    p_off_spec: list[float | None]
    origin: int | None = None
    last_value: float | None = None
    usual_gap: int | None = None
    model: int | None = None
    trained_at: int | None = None
    assays_needed: int = 0
    live_skill: float | None = None
    doubts: dict[str, str] = field(default_factory=dict)
    contributions: dict[str, list[float]] | None = None

    @property
    def highest_p_off_spec(self) -> float | None:
        return max((p for p in self.p_off_spec if p is not None), default=None)


def dump(outlooks: dict[str, Outlook]) -> str:
    return orjson.dumps(outlooks).decode()


def load(document: str) -> dict[str, Outlook]:
    return {target: Outlook(**fields) for target, fields in orjson.loads(document).items()}
