"""When a stream is due for training. It is all in the stream's row, so work is safe to lose and safe to repeat."""

from app.forecasting import TRAINING_SLOTS, History
from app.forecasting.grid import Ints
from app.service.streams.transaction import Ledger
from app.storage.streams import StreamRow
from app.times import MINUTE, now

LONGEST_BACKOFF = 15 * MINUTE


def is_waiting(row: StreamRow) -> bool:
    return row.trainings_asked > row.trainings_done


def ask(row: StreamRow, at_once: bool = False) -> None:
    """`at_once` cuts a backoff short, for changes that may have cured the failure."""
    row.trainings_asked += 1
    row.fresh_slots = []
    row.asked_at = row.asked_at or now()
    if at_once:
        row.retry_at = 0


def count_changes(ledger: Ledger, slots: Ints) -> None:
    """Note the slots in which a target gained or changed a value, and ask for a training when they are enough."""
    enough = ledger.settings.retrain_after
    ledger.row.fresh_slots = sorted({*ledger.row.fresh_slots, *slots[:enough].tolist()})
    if len(ledger.row.fresh_slots) >= enough:
        ask(ledger.row)


def backoff(attempts: int) -> int:
    return min(2000 << min(attempts - 1, 20), LONGEST_BACKOFF)


def training_origin(ledger: Ledger, target: str) -> int | None:
    time = ledger.last_usable_time(target, ledger.newest_times([target]).get(target), ledger.excluded)
    return None if time is None else ledger.settings.grid.slot(time)


def training_history(ledger: Ledger, names: list[str], origin: int) -> History:
    return ledger.history(names, origin - TRAINING_SLOTS + 1, origin, ledger.excluded)
