"""Declare a stream, and change its settings."""

from app.service.errors import refuse_field
from app.service.forecasts.issuing import issue
from app.service.slots import summarising
from app.service.streams.settings import StreamSettings
from app.service.streams.transaction import StreamTransaction
from app.service.training import models, schedule
from app.times import now


def apply_settings(stream: StreamTransaction, new: StreamSettings, sender: str) -> None:
    old = stream.settings
    if stream.revision:
        if new.model_dump_json() == old.model_dump_json():
            return
        _refuse_to_lose_data(stream, new)
    active, unreadable = models.read_active(stream) if stream.revision else ({}, [])

    misfits = [target for target, each in active.items() if old.basis(each.model.reads) != new.basis(each.model.reads)]
    would_train_differently = old.basis(old.in_use) != new.basis(new.in_use)
    has_trained_or_will = bool(active or stream.schedule.waiting)
    enough_has_changed = len(stream.schedule.fresh_slots) >= new.retrain_after

    stream.replace_settings(new)
    stream.raise_revision(sender, "settings")
    summarising.follow_settings(stream, old)
    models.retire(stream, misfits + unreadable)
    if (would_train_differently and has_trained_or_will) or enough_has_changed:
        stream.schedule = schedule.ask_at_once(stream.schedule, stream.settings.targets, now())
    issue(stream)


def _refuse_to_lose_data(stream: StreamTransaction, new: StreamSettings) -> None:
    left_out = [name for name in stream.settings.by_name if name not in new.by_name]
    if with_data := stream.values.newest_times(left_out):
        message = f"{', '.join(with_data)} has data, so it cannot be left out."
        raise refuse_field("conflict", "variables", message, 'Keep it, with "retired": true.')
