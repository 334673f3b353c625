import json
import subprocess
import sys

import pytest

from app.labfiles import Expected, ReadOptions, TooLarge, Unreadable, read_json
from tests.labfiles.helpers import contents, ms, values

EXPECTED = [Expected("CaO", "%", missing_values=(-9999, "off")), *map(Expected, ["SiO2", "Na2O", "H2O", "Al2O3"])]
TIME = "2026-03-01T08:00:00+08:00"
GOOD = {"time": TIME, "values": {"SiO2": 1}}


def post(*samples, **options):
    texts = [sample if isinstance(sample, str) else json.dumps(sample) for sample in samples]
    return read_json(b'{"samples": [%s]}' % ",".join(texts).encode(), EXPECTED, ReadOptions(**options))


def fields(reading):
    return [(problem.code, problem.field) for problem in reading.rejected]


def test_a_sample_takes_numbers_text_nulls_and_qualities():
    given = {"cao": 11.2, "SiO2": "8.41", "Na2O": "<0.01", "H2O": None, "Al2O3": {"value": 27.1, "quality": "bad"}}
    reading, time = post({"time": TIME, "values": given}), ms("2026-03-01T00:00")
    assert contents(reading) == {
        "CaO": [(time, 11.2, None, "good")],
        "SiO2": [(time, 8.41, None, "good")],
        "Na2O": [(time, 0.01, "<", "good")],
        "Al2O3": [(time, 27.1, None, "bad")],
    }
    assert (reading.not_measured, reading.rejected) == (1, [])


@pytest.mark.parametrize("value", [-9999, "-9999.0", "OFF", "n.d.", {"value": None, "quality": "bad"}])
def test_not_measured_is_counted_and_not_stored(value):
    reading = post({"time": TIME, "values": {"CaO": value}})
    assert (reading.series, reading.not_measured, reading.rejected) == ({}, 1, [])


@pytest.mark.parametrize(
    ("pairs", "code", "field"),
    [
        *[
            (f'"CaO": {bad}', "malformed_value", "CaO")
            for bad in ["NaN", "-Infinity", "1e999", "true", "[1]", '"NaN"', '"x"']
        ],
        ('"CaO": 1' + "0" * 5000, "malformed_value", "CaO"),
        ('"CaO": "1,234"', "ambiguous_number", "CaO"),
        ('"CaO": "12 ppm"', "unit_mismatch", "CaO"),
        ('"CaO": {"value": 1, "qualty": "bad"}', "unknown_field", "CaO.qualty"),
        ('"CaO": {"value": 1, "quality": 0}', "malformed_quality", "CaO.quality"),
        ('"CaO": {"value": "<1", "qualifier": ">"}', "malformed_value", "CaO"),
        ('"CaO": {"value": 1, "value": 2}', "duplicate_key", "CaO.value"),
        ('"MgO": 1', "unknown_variable", "MgO"),
        ('"\\ud800": 1', "unknown_variable", "?"),
    ],
    ids=lambda part: part[:30],
)
def test_a_bad_value_is_named_and_the_rest_is_kept(pairs, code, field):
    reading = post(f'{{"time": "{TIME}", "values": {{"SiO2": 1, {pairs}}}}}')
    assert (list(reading.series), fields(reading)) == (["SiO2"], [(code, f"samples[0].values.{field}")])


@pytest.mark.parametrize(
    ("sample", "code", "field"),
    [
        ({"values": {}}, "missing_field", ".time"),
        (GOOD | {"operator": "Li"}, "unknown_field", ".operator"),
        (GOOD | {"values": [1]}, "wrong_type", ".values"),
        (GOOD | {"time": True}, "malformed_time", ".time"),
        (GOOD | {"time": float("nan")}, "malformed_time", ".time"),
        (GOOD | {"time": 1772323200}, "malformed_time", ".time"),
        (GOOD | {"time": "2026-03-01T08:00"}, "timezone_needed", ".time"),
        (GOOD | {"time": "2026-03-01T01:00:01Z"}, "future_time", ".time"),
        (GOOD | {"time": "1026-03-01T08:00Z"}, "time_out_of_range", ".time"),
        ([], "wrong_type", ""),
    ],
)
def test_a_bad_sample_is_named_and_the_rest_is_kept(sample, code, field):
    reading = post(GOOD, sample, latest=ms("2026-03-01T01:00"))
    assert (values(reading, "SiO2"), fields(reading)) == ([1], [(code, f"samples[1]{field}")])


def test_neither_value_of_a_duplicate_key_is_taken():
    reading = post(f'{{"time": "{TIME}", "values": {{"CaO": 1, "CaO": 2}}}}')
    assert (reading.series, set(fields(reading))) == ({}, {("duplicate_key", "samples[0].values.CaO")})


def test_a_repeat_counts_once_and_a_conflict_names_both_sides():
    assert values(post(GOOD, GOOD | {"time": ms("2026-03-01T00:00")}), "SiO2") == [1]
    reading = post(GOOD, GOOD | {"values": {"SiO2": 2}})
    assert fields(reading) == [("conflict", "samples[0].values.SiO2"), ("conflict", "samples[1].values.SiO2")]
    assert values(reading, "SiO2") == []


def test_the_order_of_samples_settles_a_clock_change():
    samples = [{"time": f"2026-10-25T0{hour}:00", "values": {"CaO": n}} for n, hour in enumerate([1, 2, 2, 3])]
    assert values(post(*samples, timezone="Europe/Berlin")) == [0, 1, 2, 3]
    assert fields(post(samples[1], timezone="Europe/Berlin")) == [("clock_change", "samples[0].time")]


@pytest.mark.parametrize(
    ("body", "code", "field"),
    [
        (b'{"samples": [', "malformed_json", None),
        (b"\xff\xfe\xfd", "malformed_json", None),
        (b"[" * 100_000, "malformed_json", None),
        (b"[]", "wrong_type", None),
        (b'{"samples": {}}', "wrong_type", "samples"),
        (b'{"samples": [], "stream": "a"}', "unknown_field", "stream"),
        (b'{"samples": [], "samples": []}', "duplicate_key", "samples"),
    ],
    ids=lambda part: repr(part)[:30],
)
def test_a_body_of_the_wrong_shape_is_refused(body, code, field):
    with pytest.raises(Unreadable) as caught:
        read_json(body, EXPECTED, ReadOptions())
    assert [(problem.code, problem.field) for problem in caught.value.problems] == [(code, field)]


def test_too_many_values_are_refused():
    with pytest.raises(TooLarge):
        post(GOOD | {"values": {"CaO": 1, "SiO2": 2}}, max_values=1)


def test_a_process_that_reads_no_file_does_not_load_polars():
    subprocess.run([sys.executable, "-c", "import sys, app.labfiles; sys.exit('polars' in sys.modules)"], check=True)
