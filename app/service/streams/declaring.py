"""Declare a stream, change its settings, and exclude periods from its models."""

from typing import Any

from app.service.errors import Refusal, refuse_field
from app.service.forecasts.issuing import active_models, issue, reads
from app.service.streams.settings import MAX_NAME_LENGTH, StreamSettings
from app.service.streams.transaction import Ledger
from app.service.training import schedule
from app.storage import models, streams
from app.times import now

MAX_EXCLUSIONS = 1000


def check_name(name: str) -> str:
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable() or name != name.strip():
        fix = f"Use 1 to {MAX_NAME_LENGTH} printable characters, with no space at either end."
        raise refuse_field("invalid", "stream", "That is not a name for a stream.", fix)
    if "/" in name or name in (".", ".."):
        raise refuse_field("invalid", "stream", "A stream's name must fit in a URL path.", "Leave out the slash.")
    return name


def apply_settings(ledger: Ledger, new: StreamSettings, sender: str) -> None:
    old, document = ledger.settings, new.model_dump_json()
    if ledger.row.revision and document == old.model_dump_json():
        return
    if ledger.row.revision and (lost := ledger.newest_times([name for name in old.by_name if name not in new.by_name])):
        message = f"{', '.join(lost)} has data, so it cannot be left out."
        raise refuse_field("conflict", "variables", message, 'Keep it, with "retired": true.')

    streams.add_variables(ledger.connection, ledger.row.id, [name for name in new.by_name if name not in ledger.ids])
    del ledger.ids
    serving = active_models(ledger)
    misfits = [
        name for name, model in serving.items() if old.basis([name, *reads(model)]) != new.basis([name, *reads(model)])
    ]
    models.retire(ledger.connection, [ledger.ids[name] for name in misfits])
    ledger.row.settings = document
    ledger.raise_revision(sender, "settings")
    would_differ = old.basis(old.in_use) != new.basis(new.in_use)
    if (would_differ and (serving or schedule.is_waiting(ledger.row))) or len(
        ledger.row.fresh_slots
    ) >= new.retrain_after:
        schedule.ask(ledger.row, at_once=True)
    issue(ledger)


def exclude(ledger: Ledger, start: int, end: int, reason: str | None, sender: str) -> dict[str, Any]:
    """Keep a period out of the models. Asking again for the same period changes nothing."""
    if start >= end:
        raise refuse_field("invalid", "to", "The period ends before it starts.", "Give a `to` later than `from`.")
    for exclusion in ledger.row.exclusions:
        if (exclusion["from"], exclusion["to"]) == (start, end):
            return exclusion
    if len(ledger.row.exclusions) >= MAX_EXCLUSIONS:
        raise Refusal("conflict", f"A stream can have {MAX_EXCLUSIONS} exclusions. Merge or delete some.")
    ledger.raise_revision(sender, "exclusion")
    exclusion = {
        "id": ledger.row.revision,
        "from": start,
        "to": end,
        "reason": reason,
        "sender": sender,
        "created_at": now(),
    }
    _set_exclusions(ledger, [*ledger.row.exclusions, exclusion])
    return exclusion


def readmit(ledger: Ledger, id: int, sender: str) -> None:
    remaining = [exclusion for exclusion in ledger.row.exclusions if exclusion["id"] != id]
    if len(remaining) == len(ledger.row.exclusions):
        raise Refusal("not-found", f"There is no exclusion {id}.")
    ledger.raise_revision(sender, "exclusion deleted")
    _set_exclusions(ledger, remaining)


def _set_exclusions(ledger: Ledger, exclusions: list[dict[str, Any]]) -> None:
    ledger.row.exclusions = sorted(exclusions, key=lambda exclusion: exclusion["from"])
    schedule.ask(ledger.row, at_once=True)
    issue(ledger)
