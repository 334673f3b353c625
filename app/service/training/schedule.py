"""When each of a stream's targets is due for training. Each function takes its schedule and gives the next.

The schedule is in the stream's row, not in a queue, so a job is safe to lose and safe to repeat. Requests for training
are numbered, and a training answers those that were made before it read its history.
"""

from collections.abc import Sequence
from dataclasses import replace

from app.forecasting.grid import Ints
from app.storage.streams import Schedule, Waiting
from app.times import MINUTE, SECOND

FIRST_BACKOFF, LONGEST_BACKOFF = 2 * SECOND, 15 * MINUTE
LONGEST_REASON = 500
STOPPED = "The worker stopped in the middle of it."


def due_targets(schedule: Schedule, now: int) -> list[str]:
    """Longest waiting first, and those that have failed last."""
    due = {target: each for target, each in schedule.waiting.items() if each.retry_at <= now}
    return sorted(due, key=lambda target: (due[target].attempts, due[target].first_request))


def would_answer(schedule: Schedule, target: str, requests_seen: int) -> bool:
    """False once another worker has published the same training, or a newer one."""
    return target in schedule.waiting and schedule.waiting[target].first_request <= requests_seen


def waits_for_worker(schedule: Schedule) -> bool:
    """Rather than only for the cause of a failure to pass."""
    return any(each.failure is None for each in schedule.waiting.values())


def ask(schedule: Schedule, targets: Sequence[str], now: int) -> Schedule:
    if not targets:
        return schedule
    request, waiting = schedule.requests + 1, dict(schedule.waiting)
    for target in targets:
        waiting[target] = replace(waiting.get(target, Waiting(request, request)), last_request=request)
    asked_at = schedule.asked_at if waits_for_worker(schedule) else now
    fresh_slots = schedule.fresh_slots if schedule.trained_revision else ()  # they count from the first model
    return replace(schedule, fresh_slots=fresh_slots, requests=request, waiting=waiting, asked_at=asked_at)


def ask_at_once(schedule: Schedule, every_target: Sequence[str], now: int) -> Schedule:
    """This cuts backoffs short, for changes that may have cured a failure."""
    asked = ask(schedule, every_target, now)
    waiting = {target: replace(asked.waiting[target], retry_at=0) for target in every_target}
    return replace(asked, fresh_slots=(), waiting=waiting, asked_at=asked.asked_at if waiting else None)


def count_changes(schedule: Schedule, slots: Ints, retrain_after: int, targets: Sequence[str], now: int) -> Schedule:
    """Note the slots in which a target gained or changed a value. When they are enough, all are trained."""
    fresh = tuple(sorted({*schedule.fresh_slots, *slots[:retrain_after].tolist()}))
    if len(fresh) < retrain_after:
        return replace(schedule, fresh_slots=fresh)
    return replace(ask(schedule, targets, now), fresh_slots=())


def begin(schedule: Schedule, target: str, now: int) -> Schedule:
    """Count the attempt as failed until it succeeds, so that a training which kills its worker backs off too."""
    waiting = schedule.waiting[target]
    if waiting.attempts and waiting.failure in (None, STOPPED):
        schedule, waiting = replace(schedule, failures=schedule.failures + 1), replace(waiting, failure=STOPPED)
    attempts = waiting.attempts + 1
    return _with(schedule, target, replace(waiting, attempts=attempts, retry_at=now + _backoff(attempts)))


def start_over(schedule: Schedule, target: str) -> Schedule:
    """The attempt came to nothing through no fault of its own."""
    return _with(schedule, target, replace(schedule.waiting[target], attempts=0, retry_at=0))


def note_published(schedule: Schedule, revision: int, seconds: float) -> Schedule:
    return replace(schedule, trained_revision=revision, training_seconds=seconds)


def succeed(schedule: Schedule, target: str, requests_seen: int, now: int) -> Schedule:
    """Requests that came during the training still wait. The stream goes to the back of the queue."""
    waiting = dict(schedule.waiting)
    last_request = waiting.pop(target).last_request
    if last_request > requests_seen:
        waiting[target] = Waiting(requests_seen + 1, last_request)
    return replace(schedule, waiting=waiting, asked_at=now if waiting else None)


def fail(schedule: Schedule, target: str, reason: str, now: int) -> Schedule:
    waiting = schedule.waiting[target]
    retry_at = now + _backoff(max(waiting.attempts, 1))
    failed = replace(waiting, failure=f"{reason[:LONGEST_REASON].rstrip('.')}.", retry_at=retry_at)
    return replace(_with(schedule, target, failed), failures=schedule.failures + 1)


def _with(schedule: Schedule, target: str, waiting: Waiting) -> Schedule:
    return replace(schedule, waiting=schedule.waiting | {target: waiting})


def _backoff(attempts: int) -> int:
    return min(FIRST_BACKOFF << min(attempts - 1, 20), LONGEST_BACKOFF)
