import os
import signal
from contextlib import closing
from datetime import datetime
from itertools import pairwise

import psutil
import psycopg

from app.service.training import attempts
from app.storage.database import Database
from tests.harness import is_running, kill_tree, ok, sample, wait_for
from tests.operations.watching import events, freeze_in_training, loaded_stream, slow_stream, sql


def troubles(stream):
    return {each["code"]: each["message"] for each in stream.get()["health"]}


def test_a_frozen_worker_is_taken_over_and_overwrites_nothing_when_it_wakes(postgres_site):
    site = postgres_site
    site.environment["ASSAYCAST_LOG_LEVEL"] = "debug"
    client = site.serve("--no-worker")
    stream = slow_stream(client)
    first = site.start("worker")
    sleeper, _ = freeze_in_training(site)
    first.send_signal(signal.SIGSTOP)  # its parent too, or that would replace it

    revision = stream.post(sample(0, CaO=11.0))["revision"]
    second = site.start("worker")
    stream.trained(120)
    models = stream.get("models")
    assert {model["revision"] for model in models} == {revision}

    second.terminate()
    assert second.wait(60) == 0
    os.kill(sleeper, signal.SIGCONT)
    first.send_signal(signal.SIGCONT)
    wait_for(lambda: events(site, "training dropped as out of date", process=sleeper))
    assert stream.get("models") == models
    assert "training_failed" not in troubles(stream)

    other = loaded_stream(client)
    wait_for(lambda: events(site, "trained", process=sleeper, stream=other.name))


def test_a_frozen_worker_on_sqlite_is_replaced(sqlite_site):
    stream = slow_stream(sqlite_site.serve(ASSAYCAST_LOG_LEVEL="debug"))
    sleeper = psutil.Process(freeze_in_training(sqlite_site)[0])
    assert all(row["model"] for row in stream.trained(120))
    assert not is_running(sleeper)
    assert events(sqlite_site, "replacing the worker", frozen=True)


def test_a_late_training_replaces_no_newer_model_and_reports_no_failure(site):
    stream = loaded_stream(site.serve("--no-worker"), ending=1)
    with closing(Database(site.url)) as database:
        trainer = attempts.Trainer(database, stream.name)
        begun = trainer.begin()
        late = trainer.fit(begun)
        revision = stream.post(sample(0, CaO=11.0))["revision"]
        ok(stream.client.post(f"{stream.path}/retrain"))
        attempts.train_if_due(database, stream.name)
        assert not trainer.publish(begun, late)
        trainer.give_up(begun, "It took too long.")
    assert [model["revision"] for model in stream.get("models")] == [revision]
    assert sql(site, "SELECT CAST(waiting AS text) FROM streams") == [("{}",)]


def test_a_training_that_outlasts_its_limit_says_so_and_its_worker_is_replaced(sqlite_site):
    site = sqlite_site
    stream = slow_stream(site.serve("--no-worker"))
    worker = site.start("worker", ASSAYCAST_TRAINING_TIMEOUT_SECONDS="0.03")
    wait_for(lambda: "longer than the limit of 0.03 s" in troubles(stream).get("training_failed", ""))
    assert "carry_out" in events(site, "training took too long", stream=stream.name)[0]["stack"]
    wait_for(lambda: len(events(site, "worker started")) > 1)
    assert worker.poll() is None


def test_a_hung_training_is_ended_and_done_again(postgres_site):
    stream = loaded_stream(postgres_site.serve("--no-worker"))
    with psycopg.connect(postgres_site.url) as obstacle:
        obstacle.execute("LOCK TABLE slot_blocks")
        postgres_site.start("worker", ASSAYCAST_TRAINING_TIMEOUT_SECONDS="3")
        wait_for(lambda: "longer than the limit of 3 s" in troubles(stream).get("training_failed", ""))
    assert stream.trained(120)[0]["model"]
    assert "training_failed" not in troubles(stream)


def refuse(site, table, action, condition):
    """Have the database itself refuse some changes, and return the statement that ends this."""
    if site.url.startswith("sqlite"):
        body = "BEGIN SELECT RAISE(ABORT, 'refused by a rule'); END"
    else:
        sql(site, "CREATE FUNCTION no() RETURNS trigger AS $$BEGIN RAISE 'refused by a rule'; END$$ LANGUAGE plpgsql")
        body = "EXECUTE FUNCTION no()"
    sql(site, f"CREATE TRIGGER refusal BEFORE {action} ON {table} FOR EACH ROW WHEN ({condition}) {body}")
    return "DROP TRIGGER refusal" if site.url.startswith("sqlite") else "DROP FUNCTION no CASCADE"


def test_a_stream_whose_training_always_fails_backs_off_says_why_and_starves_no_other(site):
    client = site.serve()
    failing = loaded_stream(client)
    model = failing.trained()[0]["model"]
    relent = refuse(site, "models", "INSERT", "NEW.variable_id = 1")
    ok(client.post(f"{failing.path}/retrain"))

    wait_for(lambda: "training_failed" in troubles(failing))
    row = failing.predict()[0]
    assert (row["status"], row["model"]) == ("degraded", model)
    assert "refused by a rule" in row["reason"]
    assert loaded_stream(client).trained()[0]["model"]

    wait_for(lambda: len(events(site, "training failed")) >= 3)
    times = [datetime.fromisoformat(line["time"]) for line in events(site, "training failed")[:3]]
    first_wait, second_wait = ((later - earlier).total_seconds() for earlier, later in pairwise(times))
    assert first_wait >= 2
    assert second_wait >= 4

    sql(site, relent)
    ok(client.post(f"{failing.path}/retrain"))
    assert failing.trained()[0]["model"] > model
    assert "training_failed" not in troubles(failing)


def test_a_job_whose_end_was_not_recorded_does_not_hold_its_stream(postgres_site):
    client = postgres_site.serve()
    sql(postgres_site, "CREATE SEQUENCE tries")
    refuse(postgres_site, "procrastinate_jobs", "DELETE", "nextval('tries') = 1")
    stream = loaded_stream(client)
    model = stream.trained()[0]["model"]
    ok(client.post(f"{stream.path}/retrain"))
    assert stream.trained()[0]["model"] > model
    assert sql(postgres_site, "SELECT last_value > 1 FROM tries") == [(True,)]


def test_heartbeats_go_on_after_their_connection_is_terminated(postgres_site):
    site = postgres_site
    site.start("worker")
    wait_for(lambda: events(site, "worker started"))
    sql(site, "CREATE SEQUENCE beats")
    refuse(site, "procrastinate_workers", "UPDATE", "nextval('beats') = 1 AND pg_terminate_backend(pg_backend_pid())")
    wait_for(lambda: sql(site, "SELECT last_value > 1 FROM beats") == [(True,)], 20)


def test_a_second_worker_on_sqlite_waits_until_the_first_is_gone(sqlite_site):
    site = sqlite_site
    client = site.serve("--no-worker")
    first = site.start("worker")
    wait_for(lambda: events(site, "worker started"))
    site.start("worker")
    (waiting,) = wait_for(lambda: events(site, "waiting for the other worker to end"), 20)
    loaded_stream(client).trained()
    assert not events(site, "trained", process=waiting["process"])

    kill_tree(first)
    stream = loaded_stream(client)
    wait_for(lambda: events(site, "trained", process=waiting["process"], stream=stream.name))
    assert sql(site, "SELECT sum(failures) FROM streams") == [(0,)]
