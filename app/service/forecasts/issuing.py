"""Issue a stream's forecasts: read a snapshot, compute, store.

Every change to a stream does so in its own transaction, so forecasts are never behind the data.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

from app.service.forecasts import record
from app.service.forecasts.computing import current_forecasts, next_change
from app.service.forecasts.current import from_json, to_json
from app.service.forecasts.snapshot import read_snapshot
from app.service.streams.state import StreamState
from app.service.streams.transaction import StreamTransaction, changing, viewing
from app.service.training import models, schedule
from app.storage.database import Database
from app.storage.streams import Issued
from app.times import FAR_FUTURE, SECOND, now

log = logging.getLogger(__name__)

MORE_READINGS_COUNT_AFTER = 30 * SECOND


def issue(stream: StreamTransaction, only: Sequence[str] | None = None) -> None:
    """For every target, or `only` for some when nothing has changed for the others."""
    # Read.
    moment = now()
    snapshot = read_snapshot(stream, only)
    recent = record.read_recent(stream, snapshot)

    # Compute.
    forecasts = current_forecasts(snapshot, moment)
    for target in snapshot.targets:
        if target.name in recent:
            skill = record.skill(recent[target.name], target.active)
            forecasts[target.name] = replace(forecasts[target.name], live_skill=skill)
    rows = record.new_rows(snapshot, forecasts, recent)
    furthest_ahead = max(stream.issued.furthest_ahead, record.furthest_ahead(snapshot.settings, rows))
    awaiting = [target.name for target in snapshot.targets if target.awaits_model]
    again_at = next_change(snapshot, moment)
    if only:
        forecasts = from_json(stream.issued.forecasts) | forecasts
        again_at = min(filter(None, (again_at, stream.issued.again_at)), default=None)

    # Store.
    record.keep(stream, rows)
    stream.issued = Issued(to_json(forecasts), again_at, furthest_ahead)
    if snapshot.unreadable:
        log.warning("retiring unreadable models", extra={"stream": stream.name, "variables": snapshot.unreadable})
        models.retire(stream, snapshot.unreadable)
    not_yet_asked = [name for name in awaiting if name not in stream.schedule.waiting]
    stream.schedule = schedule.ask(stream.schedule, not_yet_asked, moment)


def issue_after_inputs(stream: StreamTransaction, earliest: int, only_more_readings: bool) -> None:
    """Process tags may come every few seconds, so those of the running slot do not each issue forecasts.

    They count when the slot is over or, if it has its assay, soon. A tag's first reading there counts at once, as does
    a correction.
    """
    grid, issued, moment = stream.settings.grid, stream.issued, now()
    slot = grid.slot(earliest)
    origins = [each.origin for each in from_json(issued.forecasts).values() if each.origin is not None]
    has_assay = any(origin >= grid.start(slot) for origin in origins)
    if slot < grid.slot(moment) or (has_assay and not only_more_readings):
        issue(stream)
    else:
        again_at = min(grid.start(slot + 1), moment + MORE_READINGS_COUNT_AFTER if has_assay else FAR_FUTURE)
        stream.issued = replace(issued, again_at=min(again_at, issued.again_at or again_at))


def issue_if_due(database: Database, name: str) -> StreamState:
    """Inputs after the origin count once their slot is over, so the clock alone can change a forecast."""
    with changing(database, name) as stream:
        if stream.issued.again_at is not None and stream.issued.again_at <= now():
            issue(stream)
    return stream.stored_state()


def issue_if_unreadable(database: Database, name: str) -> None:
    """After an upgrade, renew what an earlier release stored, without waiting for a write.

    Models that cannot be read are retired and trained again, and forecasts gain their last assay as it was reported.
    """
    with viewing(database, name) as stream:
        _, unreadable = models.read_active(stream)
    forecasts = stream.stored_state().forecasts.values()
    if unreadable or any(each.origin is not None and each.last_assay is None for each in forecasts):
        with changing(database, name) as stream:
            issue(stream)


def recompute(database: Database, name: str, level: float) -> StreamState:
    """The current forecasts worked out again, at any level and with what moved them. Nothing is stored."""
    with viewing(database, name) as stream:
        snapshot = read_snapshot(stream)
    state = stream.stored_state()
    issued_at = max((each.issued_at for each in state.forecasts.values()), default=0)
    again = current_forecasts(snapshot, issued_at, level, explain=True)
    # A target whose model was published earlier than the others' has had nothing change since.
    forecasts = {name: replace(each, issued_at=state.forecasts[name].issued_at) for name, each in again.items()}
    return replace(state, forecasts=forecasts)
