"""On PostgreSQL, Procrastinate hands each training to one of any number of workers.

The queue only spreads the work. What is due is read from the streams, so a job may be lost or doubled.
"""

import asyncio
import logging
import signal
import time
from contextlib import suppress

import procrastinate
from procrastinate.jobs import Job, Status

from app.worker.jobs import LOOK_EVERY, Jobs

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 2
STALLED_AFTER_SECONDS = 10
# A short queue keeps the order of what is due, and keeps fetching a job cheap.
QUEUED_AT_MOST = 64


def run(jobs: Jobs) -> None:
    # Its warnings repeat ours, once for each connection.
    for name in ("procrastinate", "psycopg"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    asyncio.run(_until_stopped(jobs))


async def _until_stopped(jobs: Jobs) -> None:
    working = asyncio.create_task(_keep_connecting(jobs))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: working.get_loop().call_soon_threadsafe(working.cancel))
    with suppress(asyncio.CancelledError):
        await working


async def _keep_connecting(jobs: Jobs) -> None:
    task = asyncio.current_task()
    while task and not task.cancelling():
        try:
            await _work(jobs)
        except Exception as error:
            cause = error.__cause__ or error  # Procrastinate's own errors say little
            reason = str(cause).partition("\n")[0] or type(cause).__name__
            log.warning("waiting for the database", extra={"error": reason})
        if not task.cancelling():
            await asyncio.sleep(1)


async def _work(jobs: Jobs) -> None:
    """Run until the database goes away, which ends either of the two tasks."""
    connector = procrastinate.PsycopgConnector(conninfo=jobs.database.conninfo, min_size=1, max_size=3, timeout=3)
    queue = procrastinate.App(connector=connector)
    ended: dict[int | None, float] = {}

    @queue.task(name="train", pass_context=True)
    async def train(context: procrastinate.JobContext, stream: str) -> None:
        await asyncio.to_thread(jobs.train, stream)
        ended[context.job.id] = time.monotonic()

    async with queue.open_async():
        worker = queue.run_worker_async(
            concurrency=1,
            delete_jobs="always",
            install_signal_handlers=False,
            fetch_job_polling_interval=1,
            update_heartbeat_interval=HEARTBEAT_SECONDS,
            stalled_worker_timeout=STALLED_AFTER_SECONDS,
        )
        tasks = [asyncio.create_task(worker), asyncio.create_task(_keep_queue_filled(queue, jobs, ended))]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


async def _keep_queue_filled(queue: procrastinate.App, jobs: Jobs, ended: dict[int | None, float]) -> None:
    manager = queue.job_manager

    async def drop(job: Job) -> None:
        with suppress(procrastinate.exceptions.ConnectorException):  # another worker was quicker
            await manager.finish_job(job, Status.FAILED, delete_job=True)

    while True:
        for job in await manager.get_stalled_jobs(seconds_since_heartbeat=STALLED_AFTER_SECONDS):
            log.warning("taking over from a worker that went silent", extra={"stream": job.lock})
            await drop(job)
        due = await asyncio.to_thread(jobs.due)
        listed = {job.id: job for job in await manager.list_jobs_async()} if due or ended else {}
        # Procrastinate tries once to report a job's end. If that is lost, the job would hold its stream for ever.
        for id, at in list(ended.items()):
            if id not in listed:
                del ended[id]
            elif time.monotonic() - at > HEARTBEAT_SECONDS:
                await drop(listed[id])
        queued = {job.lock for job in listed.values()}
        for stream in [name for name in due if name not in queued][: max(QUEUED_AT_MOST - len(queued), 0)]:
            await queue.configure_task("train", lock=stream).defer_async(stream=stream)
        await asyncio.sleep(LOOK_EVERY)
