"""Models are a cache: what is served and recorded when one cannot be read, or fails."""

import pytest

from app.forecasting import Model
from app.service.forecasts import computing
from app.service.forecasts.issuing import issue
from app.service.streams.transaction import changing
from app.service.training import attempts
from tests.harness import Stream, hours_ago, iso, ok, sample, simulated_samples, simulated_variables, wait_for
from tests.operations.watching import sql

NAMES = ["CaO", "SiO2", "limestone_feed"]
NUMBERS = ("origin", "last_value", "value", "lower", "upper", "p_off_spec", "model", "issued_at")


@pytest.fixture
def stream(site, database):
    """Trained up to an hour ago. No worker runs, so a test chooses when the next training comes."""
    stream = Stream(site.serve("--no-worker"), simulated_variables(NAMES), horizon=2)
    stream.post(*simulated_samples(200, names=NAMES, ending=1))
    attempts.train_if_due(database, stream.name)
    stream.trained()
    return stream


def damage_models(site):
    sql(site, "UPDATE models SET arrays = substr(arrays, 1, 100)")


def numbers(rows):
    return [{name: row[name] for name in NUMBERS} for row in rows]


def codes(stream, variable):
    return {trouble["code"] for trouble in stream.get()["health"] if trouble["variable"] == variable}


def test_a_starting_worker_replaces_unreadable_models_with_no_write_to_ask_for_it(site, stream):
    before = stream.predict()
    damage_models(site)
    site.start("worker")
    wait_for(lambda: all(row["model"] > before[-1]["model"] for row in stream.predict()))
    after = stream.predict()
    assert [row["value"] for row in after] == pytest.approx([row["value"] for row in before])
    assert [row["status"] for row in after] == [row["status"] for row in before]
    assert [model["active"] for model in stream.get("models")] == [True, True, False, False]


def test_the_last_forecasts_of_an_unreadable_model_serve_until_their_target_is_assayed_again(site, database, stream):
    before, recorded = stream.predict(), stream.get("forecasts")
    damage_models(site)

    stream.post(sample(0, CaO=11.0))
    assert (stream.get()["training_due"], stream.get("models", active=True)) == (True, [])
    assert numbers(stream.predict(variable="SiO2")) == numbers(before[2:])
    assert "model_retired" in codes(stream, "SiO2")
    assert {(row["origin"], row["value"], row["model"], row["status"]) for row in stream.predict(variable="CaO")} == {
        (iso(hours_ago(0)), 11.0, None, "warming_up")
    }
    assert numbers(stream.get("forecasts")) == numbers(recorded)

    stream.post(sample(2, limestone_feed=60.0))  # they also last through later issues
    assert numbers(stream.predict(variable="SiO2")) == numbers(before[2:])

    attempts.train_if_due(database, stream.name)
    assert all(row["model"] > before[-1]["model"] for row in stream.trained())
    assert "model_retired" not in codes(stream, "SiO2")
    assert stream.get("forecasts")[-1]["origin"] == iso(hours_ago(0))


def test_polls_that_need_an_unreadable_model_get_its_last_numbers_and_the_reason(site, stream):
    before = stream.predict()
    damage_models(site)
    explained, narrow = stream.predict(explain=True), stream.predict(level=0.5)
    assert numbers(explained) == numbers(before)
    assert numbers(narrow) == numbers(row | {"lower": None, "upper": None} for row in before)
    assert all(row["contributions"] == {} for row in explained)
    assert all(row["status"] == "degraded" and "trained again" in row["reason"] for row in explained + narrow)


def test_the_last_forecasts_do_not_outlast_the_limits_that_their_risk_was_for(site, stream):
    damage_models(site)
    stream.patch(variables=[{"name": "CaO", "spec_high": 11.0}])
    assert {(row["p_off_spec"], row["status"]) for row in stream.predict()} == {(None, "warming_up")}
    assert stream.get()["training_due"]


def test_a_model_that_cannot_be_read_back_fails_its_training(database, stream, monkeypatch):
    before = stream.predict()
    monkeypatch.setattr(Model, "to_bytes", lambda _: b"no model")
    ok(stream.client.post(f"{stream.path}/retrain"))
    attempts.train_if_due(database, stream.name)
    wait_for(lambda: "training_failed" in codes(stream, "CaO") & codes(stream, "SiO2"))
    assert numbers(stream.predict()) == numbers(before)


def test_a_failed_forecast_repeats_the_last_assay_and_is_no_models_work(site, database, stream, monkeypatch):
    def fail(model, history):
        raise FloatingPointError

    def issue_here():
        with changing(database, stream.name) as transaction:
            issue(transaction)

    sql(site, "DELETE FROM forecasts")
    with monkeypatch.context() as patch:
        patch.setattr(computing, "forecast", fail)
        issue_here()
    wait_for(lambda: codes(stream, "CaO") == {"forecast_failed"})
    for row in stream.predict():
        assert (row["value"], row["lower"], row["model"], row["status"]) == (row["last_value"], None, None, "degraded")
    # The same data would give the same model, so training again would never end.
    assert (stream.get("forecasts"), stream.get()["training_due"]) == ([], False)

    issue_here()
    wait_for(lambda: "forecast_failed" not in codes(stream, "CaO"))
    assert [row["value"] for row in stream.get("forecasts")] == [row["value"] for row in stream.predict()]
