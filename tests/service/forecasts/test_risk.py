"""The one off-spec risk, and the last assay as the lab gave it."""

import pytest

from app.service.forecasts.current import CurrentForecast, Reported, from_json
from app.service.streams.description import describe, judged
from app.service.streams.settings import VariableSettings, parse_settings
from app.service.streams.state import StreamState
from app.storage.streams import Schedule
from app.times import HOUR, iso
from tests.harness import Stream, hours_ago, simulated_samples
from tests.harness import iso as iso_of

SETTINGS = parse_settings({"horizon": 3, "variables": [{"name": "CaO", "spec_low": 10, "spec_high": 12}]})
# As the first release stored it: high at first, then calm, and then low.
STORED = """{"CaO": {"issued_at": 0, "origin": 0, "last_value": 12.4, "usual_gap": 3600000, "model": 1,
  "values": [12.3, 11, 10.1], "lower": [12, 10.5, 9.3], "upper": [12.6, 11.5, 10.9],
  "p_off_spec": [0.95, 0.01, 0.43]}}"""


def described(now, forecasts=None):
    stream, holds_until = describe(
        StreamState("plant", 1, 1, SETTINGS, forecasts or from_json(STORED), Schedule()), now
    )
    return stream.outlook[0], holds_until


@pytest.mark.parametrize(
    ("now", "risk"),
    [
        (0, (0.95, iso(HOUR), "high")),
        (3 * HOUR // 2 - 1, (0.95, iso(HOUR), "high")),
        (3 * HOUR // 2, (0.43, iso(3 * HOUR), "low")),
        (7 * HOUR // 2, (None, None, None)),
    ],
)
def test_the_risk_is_the_highest_over_the_slots_that_are_not_past(now, risk):
    outlook, _ = described(now)
    assert (outlook.p_off_spec, outlook.risk_time, outlook.risk_side) == risk
    assert (outlook.last_assay.value, outlook.last_assay.side) == (12.4, "high")


def test_a_description_holds_until_the_present_slot_is_over():
    assert described(HOUR)[1] == 3 * HOUR // 2


def test_the_side_follows_a_skewed_interval_and_not_the_value():
    skewed = CurrentForecast(0, [10.8], [10.4], [12.5], [0.15], origin=0, last_value=10.8, model=1)
    assert described(0, {"CaO": skewed})[0].risk_side == "high"


@pytest.mark.parametrize(
    ("qualifier", "value", "spec", "verdict"),
    [
        (None, 12.1, (9.8, 12.1), (True, None)),
        (None, 12.5, (9.8, 12.1), (False, "high")),
        (None, 9, (9.8, None), (False, "low")),
        (None, 9, (None, None), (None, None)),
        ("<", 0.02, (None, 0.02), (True, None)),
        ("<", 0.02, (0, 0.05), (True, None)),
        ("<", 0.1, (None, 0.05), (None, None)),
        ("<", 0.02, (0.02, 1), (False, "low")),
        (">", 12, (None, 12), (False, "high")),
        (">", 10, (9, 12), (None, None)),
        (">", 10, (9, None), (True, None)),
    ],
)
def test_whether_a_reported_value_is_in_spec(qualifier, value, spec, verdict):
    last = judged(Reported(0, value, qualifier), VariableSettings(name="CaO", spec_low=spec[0], spec_high=spec[1]))
    assert (last.in_spec, last.side) == verdict


def test_the_last_assay_is_the_newest_usable_result_and_not_its_slots_mean(api):
    stream = Stream(api, [{"name": "CaO", "max": 100, "spec_high": 12.1}, "Cl"])
    times = [iso_of(hours_ago(2).replace(minute=minute)) for minute in (31, 40, 50)]
    values = [{"CaO": 11.08, "Cl": "<0.02"}, {"CaO": 12.5}, {"CaO": 1250}]
    stream.post(*({"time": time, "values": each} for time, each in zip(times, values, strict=True)))
    lime, chlorine = stream.get()["outlook"]
    assert (lime["origin"], lime["last_value"]) == (iso_of(hours_ago(1)), pytest.approx(11.79))
    assert lime["last_assay"] == {"time": times[1], "value": 12.5, "qualifier": None, "in_spec": False, "side": "high"}
    assert (chlorine["last_assay"]["qualifier"], chlorine["last_assay"]["value"]) == ("<", 0.02)


@pytest.mark.parametrize("hours_late", [0, 3, 20])
def test_the_outlook_the_metric_and_the_rows_agree(api, hours_late):
    stream = Stream(api, [{"name": "CaO", "spec_high": 11.2}])
    stream.post(*simulated_samples(200, names=["CaO"], ending=hours_late))
    stream.trained()
    risks = {row["time"]: row["p_off_spec"] for row in stream.predict(**{"from": "now"}) if row["p_off_spec"]}
    (outlook,) = stream.get()["outlook"]
    assert outlook["p_off_spec"] == max(risks.values(), default=None) == risks.get(outlook["risk_time"])
    assert (outlook["p_off_spec"] is None) == (hours_late == 20)
    assert stream.metric("off_spec_probability", "CaO") == outlook["p_off_spec"]
