"""When a stream is due for training. Each function takes its schedule and gives the next.

The schedule is in the stream's row, not in a queue, so a job is safe to lose and safe to repeat.
"""

from dataclasses import replace

from app.forecasting.grid import Ints
from app.storage.streams import Schedule
from app.times import MINUTE, SECOND

FIRST_BACKOFF, LONGEST_BACKOFF = 2 * SECOND, 15 * MINUTE
LONGEST_REASON = 500
STOPPED = "The worker stopped in the middle of it."


def is_waiting(schedule: Schedule) -> bool:
    return schedule.trainings_asked > schedule.trainings_done


def is_due(schedule: Schedule, now: int) -> bool:
    return is_waiting(schedule) and schedule.retry_at <= now


def ask(schedule: Schedule, now: int) -> Schedule:
    asked = schedule.trainings_asked + 1
    return replace(schedule, trainings_asked=asked, fresh_slots=(), asked_at=schedule.asked_at or now)


def ask_at_once(schedule: Schedule, now: int) -> Schedule:
    """This cuts a backoff short, for changes that may have cured the failure."""
    return replace(ask(schedule, now), retry_at=0)


def count_changes(schedule: Schedule, slots: Ints, retrain_after: int, now: int) -> Schedule:
    """Note the slots in which a target gained or changed a value, and ask for a training when they are enough."""
    fresh = tuple(sorted({*schedule.fresh_slots, *slots[:retrain_after].tolist()}))
    return ask(schedule, now) if len(fresh) >= retrain_after else replace(schedule, fresh_slots=fresh)


def begin(schedule: Schedule, now: int) -> Schedule:
    """Count the attempt as failed until it succeeds, so that a training which kills its worker backs off too."""
    if schedule.attempts and schedule.failure in (None, STOPPED):
        schedule = replace(schedule, failure=STOPPED, failures=schedule.failures + 1)
    attempts = schedule.attempts + 1
    return replace(schedule, attempts=attempts, retry_at=now + _backoff(attempts))


def start_over(schedule: Schedule) -> Schedule:
    """The attempt came to nothing through no fault of its own."""
    return replace(schedule, attempts=0, retry_at=0)


def note_published(schedule: Schedule, revision: int, seconds: float) -> Schedule:
    return replace(schedule, trained_revision=revision, training_seconds=seconds)


def succeed(schedule: Schedule, trainings_asked: int, now: int) -> Schedule:
    """`trainings_asked` is as the training saw it. Any that were asked for since then still wait."""
    done = replace(start_over(schedule), trainings_done=trainings_asked, failure=None)
    return replace(done, asked_at=now if is_waiting(done) else None)


def fail(schedule: Schedule, reason: str, now: int) -> Schedule:
    return replace(
        schedule,
        failure=f"{reason[:LONGEST_REASON].rstrip('.')}.",
        failures=schedule.failures + 1,
        retry_at=now + _backoff(max(schedule.attempts, 1)),
    )


def _backoff(attempts: int) -> int:
    return min(FIRST_BACKOFF << min(attempts - 1, 20), LONGEST_BACKOFF)
