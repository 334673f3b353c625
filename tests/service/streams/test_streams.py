"""Declaring a stream, and changing it while it is live."""

import json

import pytest

from tests.harness import Stream, hours_ago, iso, ok, sample


def test_a_stream_needs_only_its_variables_names(api):
    shown = Stream(api).get()
    defaults = {
        "interval": "PT1H",
        "anchor": "00:00",
        "timezone": None,
        "horizon": 8,
        "retrain_after": 24,
        "method": "auto",
    }
    assert shown.items() >= defaults.items()
    assert shown["name"] in [each["name"] for each in ok(api.get("/streams"))]


def test_an_identical_put_changes_nothing(api):
    stream = Stream(api, interval="PT60M", horizon=8.0)
    again = api.put(stream.path, json={"variables": [{"name": "CaO", "role": "target"}]})
    assert (again.status_code, again.json()["revision"]) == (200, 1)


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({"horizn": 3}, "horizn"),
        ({"horizon": 169}, "horizon"),
        ({"horizon": True}, "horizon"),
        ({"interval": "P1M"}, "interval"),
        ({"interval": 3600}, "interval"),
        ({"interval": "PT0S"}, "interval"),
        ({"anchor": "25:00"}, "anchor"),
        ({"timezone": "../../etc/passwd"}, "timezone"),
        ({"timezone": "localtime"}, "timezone"),
        ({"method": "magic"}, "method"),
        ({"variables": []}, "variables"),
        ({"variables": [{"name": f"v{n}"} for n in range(1001)]}, "variables"),
        ({"variables": [{"name": "x" * 201}]}, "variables[0].name"),
        ({"variables": [{"name": "a\0"}]}, "variables[0].name"),
        ({"variables": [{"name": "a", "min": float("nan")}]}, "variables[0].min"),
        ({"variables": [{"name": "a", "max": True}]}, "variables[0].max"),
        ({"variables": [{"name": "a", "min": 2, "max": 1}]}, "variables[0]"),
        ({"variables": [{"name": "a"}, {"name": "b", "aliases": ["a"]}]}, None),
    ],
)
def test_bad_settings_are_refused_by_field(api, settings, field):
    reply = api.put("/streams/refused", content=json.dumps({"variables": [{"name": "CaO"}]} | settings))
    assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json")
    assert reply.json()["errors"][0]["field"] == field
    assert api.get("/streams/refused").status_code == 404


def test_unknown_names_get_404_and_unknown_parameters_422(api):
    stream = Stream(api)
    for path in ("/streams/none/assays", "/streams/%00", "/predict?stream=none", "/predict?variable=none", "/nowhere"):
        assert api.get(path).json()["type"] == "urn:assaycast:problem:not-found"
    for route in ("assays", "assays/history", "forecasts", "accuracy", "models"):
        assert api.get(f"{stream.path}/{route}?variable=none").status_code == 404
    assert api.post(f"{stream.path}/assays?dryrun=true", json={"samples": [sample(1, CaO=1)]}).status_code == 422
    assert api.get("/predict?horizon=1&horizon=2").status_code == 422
    assert stream.get("assays") == []


def test_patch_changes_only_what_it_names(api):
    stream = Stream(api, [{"name": "CaO", "unit": "%", "spec_low": 10}, "SiO2"], horizon=3)
    shown = stream.patch(retrain_after=5, variables=[{"name": "CaO", "spec_low": None, "max": 100}, {"name": "MgO"}])
    assert (shown["horizon"], shown["retrain_after"], shown["revision"]) == (3, 5, 2)
    assert [each["name"] for each in shown["variables"]] == ["CaO", "SiO2", "MgO"]
    assert shown["variables"][0].items() >= {"unit": "%", "spec_low": None, "max": 100}.items()


def test_a_variable_with_data_is_retired_and_never_dropped(live):
    reply = live.client.put(live.path, json={"variables": [{"name": "CaO"}]})
    assert reply.status_code == 409
    assert "retired" in reply.json()["errors"][0]["fix"]

    live.patch(
        variables=[
            {"name": "SiO2", "retired": True},
            *({"name": name, "retired": True} for name in ("limestone_feed", "bauxite_feed")),
        ]
    )
    assert {row["variable"] for row in live.trained()} == {"CaO"}
    assert {each["variable"] for model in live.get("models", active=True) for each in model["inputs"]} <= {"CaO"}
    assert len(live.get("assays", variable="SiO2")) == 300


def test_an_added_variable_warms_up_and_holds_no_other_back(live):
    live.patch(variables=[{"name": "MgO"}])
    assert {row["variable"]: row["model"] is None for row in live.predict()} == {
        "CaO": False,
        "SiO2": False,
        "MgO": True,
    }


def test_a_model_that_no_longer_fits_never_serves(live):
    before = {row["model"] for row in live.predict()}
    live.patch(interval="PT2H", horizon=2)
    assert not before & {row["model"] for row in live.predict()}
    rows = live.trained()
    assert len(rows) == 4
    assert None not in {row["model"] for row in rows}
    assert int(rows[0]["time"][11:13]) % 2 == 0
    assert len(live.get("assays")) == 1200


def test_new_spec_limits_keep_the_model_and_change_the_risk(live):
    before = live.predict()[0]
    shown = live.patch(variables=[{"name": "CaO", "spec_low": 50, "spec_high": 60}])
    after = live.predict()[0]
    assert not shown["training_due"]
    assert (after["model"], after["value"]) == (before["model"], before["value"])
    assert after["p_off_spec"] > 0.95


def test_an_exclusion_refreshes_the_forecast_and_can_be_undone(live):
    def values():
        return [row["value"] for row in live.trained()]

    before, period = values(), {"from": iso(hours_ago(120)), "to": iso(hours_ago(60))}
    made = ok(live.client.post(f"{live.path}/exclusions", json=period | {"reason": "Calibration"}))
    assert live.get("exclusions") == [made]
    assert values() != before
    assert sum(row["flag"] == "excluded" for row in live.get("assays", variable="CaO")) == 60

    ok(live.client.delete(f"{live.path}/exclusions/{made['id']}"))
    assert values() == before
    assert live.client.delete(f"{live.path}/exclusions/{made['id']}").status_code == 404


def test_a_forecast_from_inside_an_excluded_period_says_so(live):
    ok(live.client.post(f"{live.path}/exclusions", json={"from": iso(hours_ago(3)), "to": iso(hours_ago(-9))}))
    row = live.trained()[0]
    assert (row["origin"], row["status"]) == (iso(hours_ago(0)), "degraded")
    assert "excluded" in row["reason"]
