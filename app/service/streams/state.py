"""A stream as it stood at one version: all that a poll needs, with no database."""

from dataclasses import dataclass

from app.service.forecasts.current import CurrentForecast, from_json
from app.service.streams.settings import StreamSettings, stored_settings
from app.storage.streams import Schedule, StreamRow


# Compared by identity, so that what was worked out from a state can be kept for as long as that state is.
@dataclass(frozen=True, eq=False)
class StreamState:
    name: str
    version: int
    revision: int
    settings: StreamSettings
    forecasts: dict[str, CurrentForecast]  # by target
    schedule: Schedule
    issue_again_at: int | None = None
    database_away: bool = False

    @staticmethod
    def of(row: StreamRow) -> "StreamState":
        settings, forecasts = stored_settings(row.settings), from_json(row.issued.forecasts)
        return StreamState(row.name, row.version, row.revision, settings, forecasts, row.schedule, row.issued.again_at)
