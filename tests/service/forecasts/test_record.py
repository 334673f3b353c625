"""The live record, and the accuracy worked out from it."""

import csv
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from app.service.forecasts import listing, record
from app.service.streams.transaction import viewing
from app.storage.database import Database
from app.times import FAR_FUTURE, FAR_PAST
from tests.harness import Stream, hours_ago, iso, ok, pages, sample, simulated_samples, simulated_variables

SAMPLES = simulated_samples(212, names=["CaO", "SiO2"])


@pytest.fixture
def loaded(api):
    stream = Stream(api, simulated_variables(["CaO", "SiO2"]), horizon=3)
    stream.post(*SAMPLES[:200])
    stream.trained()
    return stream


@pytest.fixture
def followed(loaded):
    """Twelve more samples, one at a time. `shown` is what `/predict` gave from each origin."""
    loaded.shown = loaded.predict()
    for each in SAMPLES[200:]:
        loaded.post(each)
        loaded.shown += loaded.predict()
    return loaded


def test_loading_history_invents_no_record_and_held_out_figures_stand_in(loaded):
    assert {(row["origin"], row["actual"]) for row in loaded.get("forecasts")} == {(SAMPLES[199]["time"], None)}
    rows, model = loaded.get("accuracy", variable="CaO"), loaded.get("models", variable="CaO")[0]
    assert [row["source"] for row in rows] == ["held_out"] * 3
    assert [row["mae"] for row in rows] == [scores["mae"] for scores in model["scores"]]
    assert rows[0]["count"] > 0


def test_the_first_forecast_from_each_origin_is_kept_as_issued(followed):
    followed.post(sample(0, CaO=12.5))
    ok(followed.client.post(f"{followed.path}/retrain"))
    followed.trained()
    fields = ("variable", "origin", "horizon", "time", "value", "lower", "upper", "p_off_spec", "model", "last_value")
    assert [[row[name] for name in fields] for row in followed.get("forecasts")] == [
        [row[name] for name in fields] for row in followed.shown
    ]


def test_accuracy_is_what_one_works_out_by_hand_and_corrections_rescore(followed):
    period = {"from": iso(hours_ago(8)), "to": iso(hours_ago(1))}
    actual = {each["time"]: each["values"]["CaO"] for each in SAMPLES} | {iso(hours_ago(4)): 12.0}
    followed.post(sample(4, CaO=12.0))
    for got in followed.get("accuracy", variable="CaO", source="live", **period):
        rows = [row for row in followed.shown if (row["variable"], row["horizon"]) == ("CaO", got["horizon"])]
        rows = [row for row in rows if period["from"] <= row["time"] < period["to"]]
        errors = np.array([row["value"] - actual[row["time"]] for row in rows])
        naive = np.mean([abs(row["last_value"] - actual[row["time"]]) for row in rows])
        expected = {
            "count": 7,
            "mae": np.abs(errors).mean(),
            "rmse": np.sqrt(np.mean(errors**2)),
            "bias": errors.mean(),
            "coverage": np.mean([row["lower"] <= actual[row["time"]] <= row["upper"] for row in rows]),
            "skill": 1 - np.abs(errors).mean() / naive,
        }
        assert got["source"] == "live"
        assert {name: got[name] for name in expected} == pytest.approx(expected)


@pytest.fixture
def followed_for_long(api):
    """Gives a stream that got these 40 values of CaO one at a time, after 200 others, and then no new model."""

    def follow(changed=()):
        stream, samples = Stream(api, horizon=2, retrain_after=1000), simulated_samples(240, names=["CaO"])
        for place, value in dict(changed).items():
            samples[200 + place]["values"]["CaO"] = value
        stream.post(*samples[:200])
        stream.trained()
        stream.skills = []
        for each in samples[200:]:
            stream.post(each)
            (row,) = stream.get("accuracy", horizon=1)
            stream.skills.append((row["source"], row["skill"], stream.metric("live_skill", "CaO")))
        return stream

    return follow


def test_held_out_figures_stand_until_live_ones_mean_something(followed_for_long):
    stream = followed_for_long()
    assert [source for source, _, _ in stream.skills] == ["held_out"] * 19 + ["live"] * 21
    assert {skill for _, skill, _ in stream.skills[:19]} == {stream.get("models")[0]["scores"][0]["skill"]}
    assert [metric for _, _, metric in stream.skills] == pytest.approx([skill for _, skill, _ in stream.skills])
    # Once they do, a period gives what it holds, however little.
    short = stream.get("accuracy", horizon=1, **{"from": iso(hours_ago(2))})[0]
    assert (short["source"], short["count"], short["tentative"]) == ("live", 3, True)


def test_slips_and_shutdown_zeros_are_left_out_of_the_scores_and_counted(followed_for_long):
    stream = followed_for_long({5: 112.0, 20: 0, 21: 0})
    # The forecasts for those three, and from the two that a sound assay followed.
    for row in (stream.get("accuracy", horizon=1)[0], stream.get("accuracy", issued="last")[0]):
        assert (row["count"], row["left_out"]) == (35, 5)
        assert max(row["mae"], row["last_value_mae"]) < 0.5
    assert stream.metric("live_skill", "CaO") == pytest.approx(row["skill"])

    # The corrected assay is scored. The forecast that started from the slip still is not.
    stream.post(sample(34, CaO=11.2))
    (row,) = stream.get("accuracy", horizon=1)
    assert (row["count"], row["left_out"]) == (36, 4)
    assert row["last_value_mae"] < 0.5


def test_a_historians_repeats_are_left_out_of_the_scores(followed_for_long):
    stream = followed_for_long(dict.fromkeys(range(24, 32), 11.0) | dict.fromkeys(range(32, 40), 11.3))
    # Each of the two assays is repeated seven times, and the second is forecast from a repeat.
    (row,) = stream.get("accuracy", horizon=1)
    assert (row["count"], row["left_out"]) == (25, 15)


def test_a_forecast_issued_after_its_assay_was_known_never_counts(loaded):
    loaded.post(*SAMPLES[200:205])
    loaded.withdraw(7)  # the newest, so that the forecast is now from the slot before it
    assert loaded.predict()[0]["origin"] == SAMPLES[203]["time"]
    loaded.post(SAMPLES[204], restore=True)
    from_there = [row for row in loaded.get("forecasts", variable="CaO") if row["origin"] == SAMPLES[203]["time"]]
    assert [row["horizon"] for row in from_there] == [2, 3]


def test_the_record_pages_filters_and_exports(followed, monkeypatch):
    whole = followed.get("forecasts")
    assert [row for page in pages(followed.client, f"{followed.path}/forecasts?limit=5") for row in page] == whole
    since = iso(hours_ago(3))
    assert followed.get("forecasts", horizon=2, **{"from": since}) == [
        row for row in whole if row["horizon"] == 2 and row["time"] >= since
    ]
    exported = csv.DictReader(followed.client.get(f"{followed.path}/forecasts?format=csv").text.splitlines())
    assert list(exported) == [
        {name: "" if value is None else str(value) for name, value in row.items()} for row in whole
    ]

    # However many targets and horizons there are, only about so many rows are held at once.
    monkeypatch.setattr(listing, "ROWS_AT_ONCE", 12)
    held, read = [], record.read_origins
    monkeypatch.setattr(record, "read_origins", lambda *arguments: held.append(read(*arguments)) or held[-1])
    with closing(Database(followed.client.site.url)) as database, viewing(database, followed.name) as transaction:
        assert pl.concat(listing.recorded_forecasts(transaction, None, FAR_PAST, FAR_FUTURE, None)).to_dicts() == whole
    assert max(len(each.origin) for each in held) <= 12


def test_a_change_of_interval_rescores_nothing(followed):
    before = followed.get("forecasts")
    followed.patch(interval="PT4H")
    followed.trained()
    assert [row for row in followed.get("forecasts") if row in before] == before


def test_models_page_newest_first(loaded):
    for _ in range(2):
        ok(loaded.client.post(f"{loaded.path}/retrain"))
        loaded.trained()
    whole = loaded.get("models")
    assert [model["active"] for model in whole] == [True] * 2 + [False] * 4
    assert list(pages(loaded.client, f"{loaded.path}/models?limit=4")) == [whole[:4], whole[4:]]
    assert loaded.get("models", active=True) == whole[:2]
