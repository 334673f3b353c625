"""On PostgreSQL, Procrastinate hands each stream's turn at training to one of any number of workers.

The queue only spreads the work. What is due is read from the streams, so a job may be lost or doubled.
"""

import asyncio
import json
import logging
import signal
import time
from contextlib import suppress
from functools import partial

import procrastinate
import psycopg
from procrastinate.jobs import Job, Status
from procrastinate.worker import Worker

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
    # psycopg refuses the event loop that Windows has by default.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(_until_stopped(jobs))


async def _until_stopped(jobs: Jobs) -> None:
    working = asyncio.create_task(_keep_connecting(jobs))

    def on_signal(*_: object) -> None:
        jobs.stopping = True
        working.get_loop().call_soon_threadsafe(working.cancel)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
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
    conninfo = jobs.database.conninfo
    await (await psycopg.AsyncConnection.connect(conninfo)).close()  # a pool that cannot connect does not say why
    connector = procrastinate.PsycopgConnector(
        conninfo=conninfo,
        configure=_prepare,
        json_dumps=partial(json.dumps, ensure_ascii=False),  # a SQL_ASCII database refuses escaped letters
        min_size=1,
        max_size=3,
        timeout=3,
    )
    queue = procrastinate.App(connector=connector)
    ended: dict[int | None, float] = {}

    @queue.task(name="train", pass_context=True)
    async def train(context: procrastinate.JobContext, stream: str) -> None:
        await asyncio.to_thread(jobs.train, stream)
        ended[context.job.id] = time.monotonic()

    async with queue.open_async():
        worker = Worker(
            queue,
            concurrency=1,
            delete_jobs="always",
            install_signal_handlers=False,
            listen_notify=False,  # LISTEN does not pass a pooler such as PgBouncer
            fetch_job_polling_interval=LOOK_EVERY / 2,
            stalled_worker_timeout=STALLED_AFTER_SECONDS,
        )
        heart = asyncio.create_task(_keep_beating(worker))
        working = asyncio.create_task(worker.run())  # type: ignore[no-untyped-call]
        tasks = [working, asyncio.create_task(_keep_queue_filled(queue, jobs, ended))]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            heart.cancel()  # only now, since a training that was under way has been waited for


async def _prepare(connection: psycopg.AsyncConnection) -> None:
    connection.prepare_threshold = None  # a pooler would lose prepared statements
    await connection.set_isolation_level(psycopg.IsolationLevel.READ_COMMITTED)  # whatever the server's default


async def _keep_beating(worker: Worker) -> None:
    """Procrastinate's own heartbeat ends for good at its first error, and nothing notices."""
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        if worker.worker_id is not None:
            with suppress(procrastinate.exceptions.ConnectorException):
                await worker.app.job_manager.update_heartbeat(worker.worker_id)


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
        room = max(QUEUED_AT_MOST - len(queued), 0)
        for stream, is_new in [each for each in due if each.name not in queued][:room]:
            await queue.configure_task("train", lock=stream, priority=int(is_new)).defer_async(stream=stream)
        await asyncio.sleep(LOOK_EVERY)
