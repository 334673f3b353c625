"""Kill processes under concurrent writes of every kind and polls, then audit what the service kept and served."""

import itertools
import math
import os
import random
import signal
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass

import httpx2

from app.service.streams.transaction import viewing
from app.storage.database import Database
from tests.harness import (
    Stream,
    hours_ago,
    is_running,
    iso,
    ok,
    sample,
    simulated_samples,
    simulated_variables,
    wait_for,
)
from tests.operations.watching import events, every_page, family, freeze_in_training, sql
from tests.service.slots.twin import assert_summaries_are_true

TARGETS = ("CaO", "SiO2", "Na2O")
# The retired tag's limits can be changed, and its summaries rebuilt, with no model lost.
TAGS = [{"name": "feed", "role": "input"}, {"name": "spare", "role": "input", "retired": True}]
# Many requests fill each slot, so that the history grows slowly and trainings stay short.
SAMPLES_AN_HOUR, READINGS_AN_HOUR = 24, 12
STREAMS = 2
HISTORY_HOURS, HOURS_TO_SEND = 200, 3000
PAUSE = 0.2  # the mean, between a sender's requests
FULL_WAIT_EVERY = 20  # kills of a worker; after the others, PostgreSQL's wait for a silent worker is cut short


@dataclass
class Request:
    stream: str
    samples: list
    revision: int | None = None  # from its acknowledgement
    failures: int = 0

    @property
    def values(self):
        return [(each["time"], name, value) for each in self.samples for name, value in each["values"].items()]


class Drill:
    """Two API processes, one of them with a worker, and on PostgreSQL a second worker.

    It restarts a server that it killed, as a service manager would. All else must resume unaided.
    """

    def __init__(self, site, postgres=None, seed=0):
        self.site, self.postgres, self.random = site, postgres, random.Random(seed)
        site.environment["ASSAYCAST_LOG_LEVEL"] = "debug"
        self.options = [(), ("--no-worker",)]
        self.servers = [site.serve(*options) for options in self.options]
        if postgres:
            site.start("worker")
        variables = [*simulated_variables(TARGETS), *TAGS]
        self.streams = [Stream(self.servers[0], variables, retrain_after=8) for _ in range(STREAMS)]
        for stream in self.streams:
            stream.post(*simulated_samples(HISTORY_HOURS, names=TARGETS, ending=HOURS_TO_SEND))
        for stream in self.streams:
            stream.trained()
        for server in self.servers:
            wait_for(lambda server=server: all(row["model"] for row in ok(server.get("/predict"))))
        self.history = {stream.name: self._versions(stream) for stream in self.streams}

        self.requests, self.served, self.polls = [], set(), Counter()
        self._workers_killed = 0
        self.acknowledged = Counter()  # by server
        self.recoveries = defaultdict(list)  # seconds, by what was killed, where no wait was cut short
        self._to_correct = {stream.name: [] for stream in self.streams}
        self._stop = threading.Event()

    def run(self, victims, report=lambda victim, seconds: None):
        kills = {"api": self._kill_api, "worker": self._kill_worker, "postgres": self._kill_postgres}
        duties = [
            (duty, stream)
            for stream in self.streams
            for duty in (self._post, self._post_tags, self._correct, self._steer)
        ]
        duties += [(self._poll, place) for place in range(len(self.servers))]
        with ThreadPoolExecutor(len(duties)) as pool:
            running = [pool.submit(duty, subject, random.Random(self.random.random())) for duty, subject in duties]
            try:
                for victim in victims:
                    self._wait_for_writes()
                    time.sleep(self.random.uniform(0, PAUSE))  # so that kills fall anywhere in a request
                    started = time.monotonic()
                    if (seconds := kills[victim]()) is not None:
                        self.recoveries[victim].append(seconds)
                    report(victim, time.monotonic() - started)
                    if any(each.done() for each in running):
                        break
            finally:
                self._stop.set()
                for each in running:
                    each.result()
        self.audit()

    def _kill_api(self):
        place = self.random.randrange(len(self.servers))
        server = self.servers[place]
        children = family(server.process)[1:]
        started = time.monotonic()
        server.process.kill()
        server.process.wait()
        self.servers[place] = self.site.serve(*self.options[place], port=server.base_url.port)
        self._wait_for_writes()
        seconds = time.monotonic() - started
        wait_for(lambda: not any(map(is_running, children)))
        return seconds

    def _kill_worker(self):
        asked = self.random.choice(self.streams)
        wait_for(lambda: self.servers[0].post(f"{asked.path}/retrain").is_success)
        pid, stream = freeze_in_training(self.site)
        done = len(events(self.site, "trained", stream=stream))
        started = time.monotonic()
        os.kill(pid, signal.SIGKILL)
        cut_short = self.postgres and self._workers_killed % FULL_WAIT_EVERY
        self._workers_killed += 1
        if cut_short:
            its_worker = f"SELECT worker_id FROM procrastinate_jobs WHERE lock = '{stream}' AND status = 'doing'"
            sql(self.site, f"UPDATE procrastinate_workers SET last_heartbeat = 'epoch' WHERE id IN ({its_worker})")
        wait_for(lambda: len(events(self.site, "trained", stream=stream)) > done, 180, every=0.1)
        return None if cut_short else time.monotonic() - started

    def _kill_postgres(self):
        started = time.monotonic()
        self.postgres.kill()
        self.postgres.start()
        self._wait_for_writes()
        return time.monotonic() - started

    def _wait_for_writes(self):
        before = self.acknowledged.copy()
        wait_for(lambda: all(self.acknowledged[place] > before[place] for place in range(len(self.servers))), 120)

    def _post(self, stream, chance):
        hourly = simulated_samples(HOURS_TO_SEND, seed=1, names=TARGETS)
        for first in range(0, (HOURS_TO_SEND - 1) * SAMPLES_AN_HOUR, 2):
            values = _measured(hourly[first // SAMPLES_AN_HOUR]["values"])
            pair = [sample(HOURS_TO_SEND - 1 - place / SAMPLES_AN_HOUR, **values) for place in (first, first + 1)]
            if self._stop.wait(chance.uniform(0, 2 * PAUSE)):
                return
            if self._send(Request(stream.name, pair), chance):
                self._to_correct[stream.name].append(pair)
        raise AssertionError("the drill ran out of samples")

    def _post_tags(self, stream, chance):
        for first in itertools.count(step=2):
            times = (HOURS_TO_SEND - reading / READINGS_AN_HOUR for reading in (first, first + 1))
            pair = [sample(hours, feed=chance.gauss(50, 1), spare=chance.gauss(50, 1)) for hours in times]
            if self._stop.wait(chance.uniform(0, 4 * PAUSE)):
                return
            if self._send(Request(stream.name, pair), chance):
                self._to_correct[stream.name].append(pair)

    def _steer(self, stream, chance):
        """Changes that have summaries made again. Whether one was stored or not, they must be true afterwards."""
        while not self._stop.wait(chance.uniform(0, 20 * PAUSE)):
            start = HOURS_TO_SEND - chance.randrange(30 * 60) / 60
            period = {"from": iso(hours_ago(start)), "to": iso(hours_ago(start - 1))}
            limit = {"variables": [{"name": "spare", "max": chance.uniform(49, 53)}]}
            server = chance.choice(self.servers)
            with suppress(httpx2.TransportError):
                excludes = chance.random() < 0.2  # seldom, as it asks for a training
                reply = (
                    server.post(f"{stream.path}/exclusions", json=period)
                    if excludes
                    else server.patch(stream.path, json=limit)
                )
                assert reply.is_success or reply.status_code == 503, reply.text

    def _correct(self, stream, chance):
        waiting = self._to_correct[stream.name]
        while not self._stop.wait(chance.uniform(0, 4 * PAUSE)):
            if waiting:
                pair = waiting.pop(chance.randrange(len(waiting)))
                changed = [each | {"values": {k: v + 0.01 for k, v in each["values"].items()}} for each in pair]
                self._send(Request(stream.name, changed), chance)

    def _send(self, request, chance):
        """Half of the senders give up after a failure, and half try until they are acknowledged."""
        self.requests.append(request)
        persists = chance.random() < 0.5
        while request.revision is None and (not request.failures or (persists and not self._stop.wait(PAUSE))):
            place = chance.randrange(len(self.servers))
            try:
                reply = self.servers[place].post(f"/streams/{request.stream}/assays", json={"samples": request.samples})
            except httpx2.TransportError:
                reply = None
            if reply is None or (reply.status_code == 503 and "Retry-After" in reply.headers):
                request.failures += 1
            else:
                request.revision = ok(reply)["revision"]
                self.acknowledged[place] += 1
        return request.revision is not None

    def _poll(self, place, _):
        newest, newest_model = Counter(), Counter()
        while not self._stop.wait(PAUSE / 2):
            try:
                rows = ok(self.servers[place].get("/predict"))
            except httpx2.TransportError:
                self.polls["unanswered"] += 1
                continue
            self.polls["answered"] += 1
            assert len(rows) == STREAMS * len(TARGETS) * 8
            for row in rows:
                assert row["model"], row
                assert all(math.isfinite(row[part]) for part in ("lower", "value", "upper")), row
                assert row["revision"] >= newest[row["stream"]], row
                newest[row["stream"]] = row["revision"]
                target = row["stream"], row["variable"]
                assert row["model"] >= newest_model[target], row
                newest_model[target] = row["model"]
                self.served.add((row["model"], *target))
            assert len({(row["stream"], row["variable"], row["model"]) for row in rows}) == STREAMS * len(TARGETS)

    def _versions(self, stream):
        rows = every_page(self.servers[0], f"{stream.path}/assays/history")
        return Counter(((row["time"], row["variable"], row["value"]), row["revision"]) for row in rows)

    def audit(self):
        for stream in self.streams:
            stream.client = self.servers[0]
            self._audit_assays(stream)
            with closing(Database(self.site.url)) as database, viewing(database, stream.name) as transaction:
                assert_summaries_are_true(transaction)
            stream.trained(180)  # whatever was cut short is done again unasked
            ok(stream.client.post(f"{stream.path}/retrain"))
            stream.trained(180)
            assert not {"training_failed", "forecast_failed"} & {each["code"] for each in stream.get()["health"]}
        self._audit_models()
        assert not events(self.site, "request failed") + events(self.site, "forecast failed")
        if not self.postgres:
            assert sql(self.site, "PRAGMA integrity_check") == [("ok",)]

    def _audit_models(self):
        owners = "JOIN variables v ON v.id = variable_id JOIN streams s ON s.id = v.stream_id"
        models = sql(self.site, f"SELECT m.id, s.name, v.name, m.revision FROM models m {owners} ORDER BY m.id")
        assert self.served <= {model[:3] for model in models}, "a model was served that is not its target's"
        trained_on = Counter()
        for _, stream, target, revision in models:
            assert revision >= trained_on[stream, target], "a model replaced one that was trained on newer assays"
            trained_on[stream, target] = revision

    def _audit_assays(self, stream):
        versions = self._versions(stream)
        assert versions >= self.history[stream.name]
        stored = defaultdict(list)
        for value, revision in (versions - self.history[stream.name]).elements():
            stored[value].append(revision)

        current = {value[:2]: value[2] for value, _ in self.history[stream.name]}
        revisions = []
        for request in (each for each in self.requests if each.stream == stream.name):
            found = {tuple(stored.pop(value, ())) for value in request.values}
            assert len(found) == 1, f"half stored: {request}"
            at = found.pop()
            assert len(at) <= 1, f"stored twice: {request}"
            assert at or request.revision is None, f"lost: {request}"
            assert request.failures or at == (request.revision,), f"stored under another revision: {request}"
            if at:
                revisions += at
                current |= {value[:2]: value[2] for value in request.values}
        assert not stored, "stored, but never sent"
        of_stream = f"stream_id = (SELECT id FROM streams WHERE name = '{stream.name}')"
        steered = sql(self.site, f"SELECT revision FROM revisions WHERE {of_stream} AND change != 'assays'")
        revisions += [2, *(revision for (revision,) in steered)]  # the second was the history
        ((newest,),) = sql(self.site, f"SELECT revision FROM streams WHERE name = '{stream.name}'")
        assert sorted(revisions) == list(range(1, newest + 1)), sorted(revisions)
        wait_for(lambda: stream.get()["revision"] == newest, 5)  # the other process may have taken the last
        listed = every_page(stream.client, f"{stream.path}/assays")
        assert {(row["time"], row["variable"]): row["value"] for row in listed} == current


def _measured(values):
    return {name: value for name, value in values.items() if value is not None and math.isfinite(value)}
