import contextlib
import csv
import io
import json
import random
from datetime import UTC, datetime, timedelta
from statistics import fmean
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from app.labfiles import QUALIFIERS, QUALITIES, Expected, ReadOptions, Series, Unreadable, read_json, write_csv
from app.labfiles.assemble.merge import merge
from app.labfiles.parse.values import ValueKind, read_value
from tests.labfiles.helpers import OXIDES, contents, hourly, ms, read, times, values

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
START = ms("2026-03-01T00:00")
EXPORT = ["time", "variable", "value", "qualifier", "quality", "flag", "received_at"]

finite = st.floats(allow_nan=False, allow_infinity=False)
measurements = st.tuples(finite, st.sampled_from(QUALIFIERS), st.sampled_from(QUALITIES))
awkward = [
    "=cmd",
    "'=cmd",
    "Co",
    "CO",
    "time",
    "variable",
    "value",
    "-",
    "1",
    "a;b",
    'a"b',
    " a",
    "a",
    "a (%)",
    "2026-03-01",
]
names = st.sampled_from(awkward) | st.text(min_size=1, max_size=8).filter(
    lambda name: name.isprintable() and name.strip()
)


def iso(time):
    return datetime.fromtimestamp(time / 1000, UTC).isoformat()


def grouped(assays):
    result = {}
    for (name, time), measurement in sorted(assays.items()):
        result.setdefault(name, []).append((time, *measurement))
    return result


@seeded
@given(st.dictionaries(st.tuples(names, st.integers(START, START + 10**7)), measurements, min_size=1), st.booleans())
@example({(name, START): (-0.0, None, "good") for name in awkward}, True)
def test_an_export_imports_again_unchanged(assays, declared):
    rows = [
        dict(zip(EXPORT, (iso(time), name, *rest, "suspect", iso(START)), strict=True))
        for (name, time), rest in assays.items()
    ]
    reading = read(write_csv(EXPORT, rows), [Expected(name, "t/h") for name in grouped(assays)] if declared else None)
    assert repr(sorted(contents(reading).items())) == repr(sorted(grouped(assays).items()))  # tells -0.0 from 0.0


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1"])
def test_exported_text_cannot_start_a_formula(text):
    exported = write_csv([text, "value"], [{text: text, "value": -1.5}])
    assert list(csv.reader(io.StringIO(exported, newline=""))) == [["'" + text, "value"], ["'" + text, "-1.5"]]


@seeded
@given(
    st.dictionaries(
        st.tuples(st.sampled_from(["CaO", "Al2O3"]), st.integers(START, START + 5)), measurements, min_size=1
    ),
    st.randoms(),
)
def test_order_batching_repeats_and_format_do_not_change_the_values(assays, rng):
    entries = [*assays.items(), *rng.choices(list(assays.items()), k=5)]
    rng.shuffle(entries)
    stored = {}
    while entries:
        size = rng.randint(1, len(entries))
        batch, entries = entries[:size], entries[size:]
        cells = [
            (time, name, f"{qualifier or ''}{value!r}", quality) for (name, time), (value, qualifier, quality) in batch
        ]
        if rng.random() < 0.5:
            samples = [
                {"time": at, "values": {name: {"value": text, "quality": quality}}} for at, name, text, quality in cells
            ]
            reading = read_json(json.dumps({"samples": samples}).encode(), OXIDES, ReadOptions())
        else:
            reading = read("time,analyte,result,quality\n" + "".join(",".join(map(str, row)) + "\n" for row in cells))
        for name, found in contents(reading).items():
            assert [entry[0] for entry in found] == sorted({entry[0] for entry in found})
            stored |= {(name, time): tuple(rest) for time, *rest in found}
    assert stored == assays


@pytest.mark.parametrize("mark", ".,")
def test_values_are_exactly_what_float_gives(mark):
    rng = random.Random(1)
    texts = [
        f"{rng.getrandbits(rng.randint(1, 90))}.{rng.getrandbits(60)}e{rng.randint(-330, 270)}" for _ in range(5000)
    ]
    texts += ["2.2250738585072011e-308", "9007199254740993", "0.1000000000000000055511151231257827"]
    rows = (f"{START + index};{text.replace('.', mark)}\n" for index, text in enumerate(texts))
    assert values(read("time;CaO\n" + "".join(rows))) == list(map(float, texts))


def test_a_column_is_read_as_its_cells_would_be_one_by_one():
    rng = random.Random(2)
    texts = ["".join(rng.choices("0123456789" * 2 + ".,.,-+eE <", k=rng.randint(1, 7))) for _ in range(20_000)]
    numbers = {START + index: read_value(text) for index, text in enumerate(texts)}
    reading = read(
        "time;CaO\n" + "".join(f"{START + index};{text}\n" for index, text in enumerate(texts)), decimal="point"
    )
    found = dict(zip(times(reading), values(reading), strict=True))
    assert found.keys() == {time for time, written in numbers.items() if written.kind == ValueKind.NUMBER}
    assert all(value == numbers[time].value for time, value in found.items() if not numbers[time].ambiguous)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata"])
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d-%b-%y %H:%M"])
@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_a_year_of_local_times_comes_back_as_its_instants(zone, form, step):
    moments = [datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=30 * n) for n in range(12_000)]
    rows = [f"{moment.astimezone(ZoneInfo(zone)):{form}},{n}\n" for n, moment in enumerate(moments)]
    reading = read("time,CaO\n" + "".join(rows[::step]), timezone=zone)
    assert (times(reading), values(reading)) == ([moment.timestamp() * 1000 for moment in moments], list(range(12_000)))


@seeded
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), st.integers(-1, 3)), max_size=12))
def test_merging_agrees_with_a_plain_loop(entries):
    right = {}
    for time in sorted({entry[0] for entry in entries}):
        distinct = {(value, sample) for at, value, sample in entries if at == time}
        numbers, samples = zip(*distinct, strict=True)
        if len(set(numbers)) == 1 or (len(set(samples)) == len(samples) and -1 not in samples):
            right[time] = fmean(numbers)

    time, value, sample = np.array(entries, np.int64).reshape(-1, 3).T
    zeros = np.zeros(len(entries), np.int8)
    merged = merge(Series(time, value.astype(float), zeros, zeros), sample)
    assert list(zip(merged.series.time, merged.series.value, strict=True)) == list(right.items())
    assert sorted(merged.conflicts) == [index for index, entry in enumerate(entries) if entry[0] not in right]


def test_a_mangled_file_is_read_or_refused_but_never_crashes():
    rng = random.Random(3)
    wide = hourly("S1,11.2,<1,good", "S2,n.d.,27.1,bad", header="time,Sample ID,CaO (%),Al2O3,Quality")
    long = "Date;Time;Sample;Analyte;Value;Unit\n13/03/2026;08:00;a;CaO;1,5;%\n14/03/2026;09:00;b;Al2O3;1.234;%\n"
    pieces = [b"", b"\n", b"\r", b",", b";", b'"', b" ", b"\0", b"\xff", b"9", b"-", b"\xef\xbb\xbf", "İ²".encode()]
    readings = 0
    for _ in range(300):
        data = bytearray(rng.choice([wide, long]).encode())
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(data) + 1)
            data[start : start + rng.choice([0, 1, 1, 9])] = rng.choice(pieces)
        with contextlib.suppress(Unreadable):
            for series in read(bytes(data), rng.choice([OXIDES, None])).series.values():
                assert np.isfinite(series.value).all()
                assert (np.diff(series.time) > 0).all()
            readings += 1
    assert readings > 100
