"""Ways to look at a running site from outside: its logs, its processes and its database."""

import json
import os
import signal
from contextlib import closing, contextmanager, suppress

import psutil

from app.storage.database import Database
from tests.harness import Stream, simulated_samples, simulated_variables, wait_for

_read = {}


def events(site, message=None, **facts):
    """The log lines that match, in the order of each process."""
    wanted = facts | ({"message": message} if message else {})
    return [line for process in site.processes for line in _lines(process.log) if wanted.items() <= line.items()]


def _lines(log):
    """Each line is parsed once, since a long drill looks many times a second."""
    offset, lines = _read.get(log, (0, []))
    with log.open("rb") as file:
        file.seek(offset)
        whole, newline, _ = file.read().rpartition(b"\n")
    lines += [json.loads(line) for line in whole.splitlines() if line.startswith(b"{")]
    _read[log] = offset + len(whole + newline), lines
    return lines


def trainers(site):
    """The stream that each live worker process is training now. It needs ASSAYCAST_LOG_LEVEL=debug."""
    last = {line["process"]: line for line in events(site) if line["message"].startswith("train")}
    ours = {each.pid for process in site.processes if process.poll() is None for each in family(process)}
    return {pid: line["stream"] for pid, line in last.items() if line["message"] == "training" and pid in ours}


def freeze_in_training(site):
    """Stop a worker in the middle of a training, and return its process ID and the stream."""

    def catch():
        for pid in trainers(site):
            os.kill(pid, signal.SIGSTOP)
            if stream := trainers(site).get(pid):
                return pid, stream
            os.kill(pid, signal.SIGCONT)
        return None

    return wait_for(catch, 120, every=0.02)


def family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


@contextmanager
def frozen(process):
    """As if its machine had been paused."""
    process.send_signal(signal.SIGSTOP)
    members = family(process)
    _signal_all(members, signal.SIGSTOP)
    try:
        yield
    finally:
        _signal_all(members, signal.SIGCONT)


def _signal_all(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def sql(site, statement):
    with closing(Database(site.url)) as database, database.writing() as connection:
        result = connection.exec_driver_sql(statement)
        return [tuple(row) for row in result] if result.returns_rows else None


def loaded_stream(client, hours=60, names=("CaO",), ending=0, **settings):
    """A stream of the simulated plant, with enough history for a model."""
    stream = Stream(client, simulated_variables(names), **settings)
    stream.post(*simulated_samples(hours, names=names, ending=ending))
    return stream


def slow_stream(client):
    """One that trains for long enough to be caught at it."""
    return loaded_stream(client, 1500, ("CaO", "SiO2", "Na2O"), ending=1)


def every_page(client, path):
    rows = []
    while path:
        response = client.get(path).raise_for_status()
        rows += response.json()
        path = response.links.get("next", {}).get("url")
    return rows
