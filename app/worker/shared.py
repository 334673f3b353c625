"""On PostgreSQL, Procrastinate hands each training to one of any number of workers.

The queue only spreads the work. What is due is read from the streams, so a job may be lost or doubled.
"""

import asyncio
import logging
import signal
from contextlib import suppress

import procrastinate
from procrastinate.jobs import Status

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
            log.warning("waiting for the database", extra={"error": str(error).partition("\n")[0]})
        if not task.cancelling():
            await asyncio.sleep(1)


async def _work(jobs: Jobs) -> None:
    """Run until the database goes away, which ends either of the two tasks."""
    connector = procrastinate.PsycopgConnector(conninfo=jobs.database.conninfo, min_size=1, max_size=3, timeout=3)
    queue = procrastinate.App(connector=connector)
    queue.task(name="train")(jobs.train)
    async with queue.open_async():
        worker = queue.run_worker_async(
            concurrency=1,
            delete_jobs="always",
            install_signal_handlers=False,
            fetch_job_polling_interval=1,
            update_heartbeat_interval=HEARTBEAT_SECONDS,
            stalled_worker_timeout=STALLED_AFTER_SECONDS,
        )
        tasks = [asyncio.create_task(worker), asyncio.create_task(_keep_queue_filled(queue, jobs))]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


async def _keep_queue_filled(queue: procrastinate.App, jobs: Jobs) -> None:
    manager = queue.job_manager
    while True:
        for job in await manager.get_stalled_jobs(seconds_since_heartbeat=STALLED_AFTER_SECONDS):
            log.warning("taking over from a worker that went silent", extra={"stream": job.lock})
            with suppress(procrastinate.exceptions.ConnectorException):  # another worker was quicker
                await manager.finish_job(job, Status.FAILED, delete_job=True)
        if due := await asyncio.to_thread(jobs.due):
            queued = {job.lock for job in await manager.list_jobs_async()}
            for stream in [name for name in due if name not in queued][: max(QUEUED_AT_MOST - len(queued), 0)]:
                await queue.configure_task("train", lock=stream).defer_async(stream=stream)
        await asyncio.sleep(LOOK_EVERY)
