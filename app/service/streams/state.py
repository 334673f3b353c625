"""A stream's row, read for showing: its settings, health and forecasts. None of it needs the database."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from app.service.forecasts import current as outlook
from app.service.forecasts.current import LEVEL, Outlook
from app.service.streams.health import Health, assess
from app.service.streams.transaction import stored_settings
from app.storage.streams import StreamRow
from app.times import FAR_PAST, iso, iso_or_none


@dataclass(frozen=True)
class Question:
    """What is asked of `/predict`, apart from the stream."""

    variable: str | None = None
    horizon: int | None = None
    time: int | Literal["now"] | None = None
    level: float = LEVEL
    explain: bool = False

    @property
    def is_stored(self) -> bool:
        return self.level == LEVEL and not self.explain


class View:
    def __init__(self, row: StreamRow, database_away: bool = False, outlooks: dict[str, Outlook] | None = None) -> None:
        self.row = row
        self.settings = stored_settings(row.settings)
        self.outlooks = outlook.load(row.outlooks) if outlooks is None else outlooks
        self.database_away = database_away
        self._description: tuple[dict[str, Any], int] = {}, FAR_PAST

    def health(self, now: int) -> Health:
        return assess(self.row, self.settings, self.outlooks, now, self.database_away)

    def describe(self, now: int) -> dict[str, Any]:
        if self._description[1] <= now:
            state = self.health(now)
            self._description = self._describe(state), state.holds_until
        return self._description[0]

    def _describe(self, state: Health) -> dict[str, Any]:
        status, reason = state.verdict()
        return {
            "name": self.row.name,
            **self.settings.model_dump(mode="json"),
            "revision": self.row.revision,
            "status": status,
            "reason": reason,
            "health": [asdict(trouble) for trouble in state.troubles],
            "training_due": self.row.asked_at is not None,
            "outlook": [
                {
                    "variable": target,
                    "origin": iso_or_none(each.origin),
                    "last_value": each.last_value,
                    "p_off_spec": each.highest_p_off_spec,
                }
                for target, each in self.outlooks.items()
            ],
        }

    def predict(self, question: Question, now: int) -> tuple[list[dict[str, Any]], int]:
        """The rows of `/predict`, and when the clock will change them."""
        grid, state = self.settings.grid, self.health(now)
        holds_until = state.holds_until
        if question.time == "now":
            holds_until = min(holds_until, grid.start(grid.slot(now) + 1))
        wanted = None if question.time is None else grid.slot(now if question.time == "now" else question.time)

        rows = []
        for target, each in self.outlooks.items():
            if question.variable not in (None, target):
                continue
            status, reason = state.verdict(target)
            origin = None if each.origin is None else grid.slot(each.origin)
            for step, value in enumerate(each.values):
                slot = None if origin is None else origin + step + 1
                if question.horizon not in (None, step + 1) or wanted not in (None, slot):
                    continue
                row: dict[str, Any] = {
                    "stream": self.row.name,
                    "variable": target,
                    "unit": self.settings.by_name[target].unit,
                    "origin": iso_or_none(each.origin),
                    "last_value": each.last_value,
                    "horizon": step + 1,
                    "time": None if slot is None else iso(grid.time(slot)),
                    "value": value,
                    "lower": each.lower[step],
                    "upper": each.upper[step],
                    "level": question.level,
                    "p_off_spec": each.p_off_spec[step],
                    "status": status,
                    "reason": reason,
                    "model": each.model,
                    "revision": self.row.revision,
                    "issued_at": iso(each.issued_at // 1000 * 1000),
                }
                if question.explain:
                    moved = each.contributions or {}
                    row["contributions"] = {name: moves[step] for name, moves in moved.items()}
                rows.append(row)
        return rows, holds_until
