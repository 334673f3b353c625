"""Read the history that a training sees: a window of slots that ends at its target's newest usable assay."""

import numpy as np

from app.forecasting import TRAINING_SLOTS, History, assays_needed
from app.service.assays.gridding import lay_out
from app.service.streams.transaction import StreamTransaction


def read_all(stream: StreamTransaction) -> dict[str, History | None]:
    """By target, with None for one that has no assay. Targets whose windows end together share one."""
    ends = {target: _last_slot(stream, target) for target in stream.settings.targets}
    windows = {end: _read(stream, stream.settings.in_use, end) for end in set(ends.values()) if end is not None}
    return {target: None if end is None else windows[end] for target, end in ends.items()}


def assays_still_needed(stream: StreamTransaction, target: str) -> int:
    """How many more a first model needs."""
    settings, end = stream.settings, _last_slot(stream, target)
    if end is None:
        window = lay_out(settings, {target: (np.empty(0, np.int64), np.empty(0))}, 0, 0)
    else:
        window = _read(stream, [target], end)
    return assays_needed(window, target, settings.horizon, settings.method)


def _last_slot(stream: StreamTransaction, target: str) -> int | None:
    newest = stream.values.newest_slots(target, 1, stream.excluded)
    return int(newest[0]) if len(newest) else None


def _read(stream: StreamTransaction, names: list[str], last_slot: int) -> History:
    return stream.values.history(names, last_slot - TRAINING_SLOTS + 1, last_slot, stream.excluded)
