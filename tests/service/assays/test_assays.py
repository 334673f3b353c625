"""Taking assays: repeats, corrections, withdrawals, and the ways that clients send them."""

import io
import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import polars as pl
import pytest
import xlsxwriter

from app.service.assays import listing
from app.service.streams.transaction import viewing
from app.storage.database import Database
from app.times import FAR_FUTURE, FAR_PAST
from tests.harness import Stream, as_csv, hours_ago, iso, ok, pages, sample, simulated_samples


def counts(receipt):
    return receipt["stored"], receipt["unchanged"], receipt["corrected"], [flag["code"] for flag in receipt["flagged"]]


def stored(stream, **query):
    return [
        (row["time"], row["variable"], row["value"], row["qualifier"], row["quality"])
        for row in stream.get("assays", **query)
    ]


def test_each_form_of_value_is_stored_as_it_was_meant(api):
    stream = Stream(api, ["CaO", "SiO2", "Na2O", "H2O", "Al2O3"])
    values = {"CaO": 11.2, "SiO2": "8.41", "Na2O": "<0.01", "H2O": None, "Al2O3": {"value": 27.1, "quality": "bad"}}
    receipt = stream.post({"time": "2026-03-01T08:00:00+08:00", "values": values})
    assert (counts(receipt), receipt["not_measured"]) == ((4, 0, 0, []), 1)
    assert [row[1:] for row in stored(stream, **{"from": 1772323200000, "to": "2026-03-01T00:00:01Z"})] == [
        ("CaO", 11.2, None, "good"),
        ("SiO2", 8.41, None, "good"),
        ("Na2O", 0.01, "<", "good"),
        ("Al2O3", 27.1, None, "bad"),
    ]
    assert [row["last_value"] for row in stream.predict(horizon=1)] == [11.2, 8.41, 0.005, None, None]


def test_a_late_retry_does_not_undo_a_correction(api):
    stream = Stream(api)
    assert counts(stream.post(sample(1, CaO=11.2))) == (1, 0, 0, [])
    repeat = stream.post(sample(1, CaO=11.2))
    assert (counts(repeat), repeat["revision"]) == ((0, 1, 0, []), 2)
    assert counts(stream.post(sample(1, CaO=11.3))) == (0, 0, 1, [])
    assert counts(stream.post(sample(1, CaO=11.2))) == (0, 0, 0, ["superseded"])
    assert counts(stream.post(sample(1, CaO=None))) == (0, 0, 0, [])
    assert stream.predict()[0]["last_value"] == 11.3
    assert counts(stream.post(sample(1, CaO=11.2), restore=True)) == (0, 0, 1, [])
    history = stream.get("assays/history")
    assert [(row["value"], row["revision"]) for row in history] == [(11.2, 2), (11.3, 3), (11.2, 4)]
    assert {row["sender"] for row in history} == {"ASSAYCAST_ADMIN_KEY"}


def test_a_withdrawal_moves_the_origin_back_and_can_be_undone(api):
    stream = Stream(api)
    stream.post(sample(2, CaO=11.0), sample(1, CaO=99.0))
    assert [stream.withdraw(1)["withdrawn"] for _ in range(2)] == [1, 0]
    assert (stream.predict()[0]["last_value"], len(stored(stream))) == (11.0, 1)
    assert counts(stream.post(sample(1, CaO=99.0))) == (0, 0, 0, ["superseded"])
    stream.post(sample(1, CaO=99.0), restore=True)
    assert stream.predict()[0]["last_value"] == 99.0
    assert [row["withdrawn"] for row in stream.get("assays/history", time=iso(hours_ago(1)))] == [False, True, False]
    assert api.delete(f"{stream.path}/assays", params={"time": iso(hours_ago(7))}).status_code == 404


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ('"values": {"CaO": NaN}', "samples[1].values.CaO"),
        ('"values": {"CaO": 1e999}', "samples[1].values.CaO"),
        ('"values": {"CaO": true}', "samples[1].values.CaO"),
        ('"values": {"CaO": "eleven"}', "samples[1].values.CaO"),
        ('"values": {"MgO": 1}', "samples[1].values.MgO"),
    ],
)
def test_one_bad_value_refuses_all_unless_the_sender_asks_to_skip(api, bad, field):
    stream = Stream(api)
    body = f'{{"samples": [{json.dumps(sample(2, CaO=11))}, {{"time": "{iso(hours_ago(1))}", {bad}}}]}}'
    reply = api.post(f"{stream.path}/assays", content=body)
    assert (reply.status_code, reply.json()["errors"][0]["field"], stored(stream)) == (422, field, [])
    receipt = ok(api.post(f"{stream.path}/assays?on_error=skip", content=body))
    assert (receipt["stored"], [each["field"] for each in receipt["rejected"]]) == (1, [field])


def test_a_mistyped_year_neither_becomes_the_origin_nor_blows_up_the_grid(api):
    stream = Stream(api, interval="PT1S")
    future = {"time": iso(hours_ago(-24 * 366)), "values": {"CaO": 1}}
    assert api.post(f"{stream.path}/assays", json={"samples": [future]}).status_code == 422
    stream.post({"time": "1926-03-01T08:00:00Z", "values": {"CaO": 1}}, sample(1, CaO=2))
    assert stream.predict()[0]["origin"] == iso(hours_ago(1))
    assert len(stored(stream)) == 2
    stream.withdraw(1)
    assert stream.predict()[0]["origin"] == "1926-03-01T08:00:00Z"


def test_the_impossible_flag_follows_the_current_settings(api):
    stream = Stream(api, [{"name": "CaO", "max": 100}])
    assert counts(stream.post(sample(2, CaO=11), sample(1, CaO=112))) == (2, 0, 0, ["impossible"])
    assert ([row["flag"] for row in stream.get("assays")], stream.predict()[0]["last_value"]) == (
        [None, "impossible"],
        11,
    )
    stream.patch(variables=[{"name": "CaO", "max": 200}])
    assert ([row["flag"] for row in stream.get("assays")], stream.predict()[0]["last_value"]) == ([None, None], 112)


def test_a_slipped_decimal_point_is_flagged_and_barely_moves_the_forecast(api):
    stream, samples = Stream(api), simulated_samples(200, names=["CaO"])
    stream.post(*samples[:-1])
    before = stream.trained()[1]["value"]
    assert counts(stream.post(sample(0, CaO=10 * samples[-1]["values"]["CaO"])))[3] == ["suspect"]
    assert stream.get("assays")[-1]["flag"] == "suspect"
    assert [each["code"] for each in stream.get()["health"]] == ["suspect_assay"]
    assert stream.predict()[0]["origin"] == iso(hours_ago(0))
    assert stream.predict()[0]["value"] == pytest.approx(before, abs=0.4)


def test_samples_in_one_slot_are_averaged(api):
    stream = Stream(api)
    stream.post(
        *(
            {"time": f"2026-03-01T{time}:00Z", "values": {"CaO": value}}
            for time, value in (("07:56", 10), ("08:09", 12))
        )
    )
    assert stream.predict()[0].items() >= {"origin": "2026-03-01T08:00:00Z", "last_value": 11}.items()


def test_the_repeated_hour_is_two_samples_and_horizons_run_through_it(api):
    stream = Stream(api, timezone="Europe/Berlin", horizon=3)
    stream.post({"time": "2026-10-25T01:00", "values": {"CaO": 1}})
    assert [row["time"][11:16] for row in stream.predict()] == ["00:00", "01:00", "02:00"]
    twice = ({"time": f"2026-10-25T02:00+0{offset}:00", "values": {"CaO": offset}} for offset in (2, 1))
    assert stream.post(*twice)["stored"] == 2


@pytest.mark.parametrize("seed", range(3))
def test_any_order_batching_or_repetition_stores_the_same(api, seed):
    chance, names = random.Random(seed), ["CaO", "SiO2"]
    samples = simulated_samples(25, seed, names)
    clean, messy = Stream(api, names), Stream(api, names)
    clean.post(*samples)
    single = [{"time": each["time"], "values": {name: each["values"][name]}} for each in samples for name in names]
    single += chance.choices(single, k=20)
    chance.shuffle(single)
    cuts = [0, *sorted(chance.sample(range(1, len(single)), 12)), None]
    with ThreadPoolExecutor(4) as senders:
        receipts = list(senders.map(lambda start, end: messy.post(*single[start:end]), cuts, cuts[1:]))
    assert stored(messy) == stored(clean)
    assert sum(receipt["stored"] for receipt in receipts) == len(messy.get("assays/history")) == 50


@pytest.mark.parametrize("route", ["assays", "assays/history"])
@pytest.mark.parametrize("limit", [1, 7])
def test_pages_add_up_to_the_whole_list(api, route, limit):
    names = ["CaO", "SiO2", "H2O"]
    stream = Stream(api, names, name=f"ü {route[-3:]} {limit}")
    stream.post(*simulated_samples(6, names=names), sample(30, H2O=1))
    for value in range(6):
        stream.post(sample(3, SiO2=value))
    stream.withdraw(2)
    paged = list(pages(api, f"{stream.path}/{route}?limit={limit}"))
    assert [row for page in paged for row in page] == stream.get(route)
    assert {len(page) for page in paged[:-1]} == {limit}
    assert len(stream.get(route)) == {"assays": 18, "assays/history": 26}[route]


def test_a_minute_tag_among_many_daily_assays_is_listed_in_few_reads(api, monkeypatch):
    names = [f"oxide {number}" for number in range(20)]
    stream = Stream(api, [*names, {"name": "feed", "role": "input"}])
    stream.post(*(sample(24 * day, **dict.fromkeys(names, day)) for day in range(3)))
    stream.post(*(sample(minute / 60, feed=minute) for minute in range(400)))
    with closing(Database(api.site.url)) as database, viewing(database, stream.name) as transaction:
        reads, read = [], transaction.values.versions
        monkeypatch.setattr(
            transaction.values, "versions", lambda *arguments: reads.append(arguments) or read(*arguments)
        )
        rows = pl.concat(listing.every_version(transaction, None, FAR_PAST, FAR_FUTURE, about=100)).to_dicts()
    assert (len(rows), rows) == (460, stream.get("assays/history"))
    assert len(reads) < 20


@pytest.mark.parametrize("sentinel", [-9999, "-9999"])
def test_a_missing_value_that_is_declared_late_leaves_the_forecast(api, sentinel):
    stream = Stream(api)
    stream.post(sample(2, CaO=11.0), sample(1, CaO=-9999))
    stream.patch(variables=[{"name": "CaO", "missing_values": [sentinel]}])
    assert [row["flag"] for row in stream.get("assays")] == [None, "impossible"]
    assert stream.predict()[0]["last_value"] == 11.0


def workbook(samples):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["time", "CaO"], *([each["time"], each["values"]["CaO"]] for each in samples)]):
            sheet.write_row(row, 0, cells)
    return file.getvalue()


SAMPLES = [sample(2, CaO=11.25), sample(1, CaO=11.5)]
BODY = json.dumps({"samples": SAMPLES})


@pytest.mark.parametrize(
    "sent",
    [
        pytest.param({"content": BODY}, id="no content type"),
        pytest.param({"content": BODY, "headers": {"Content-Type": "text/plain"}}, id="text/plain"),
        pytest.param({"content": BODY, "headers": {"Content-Type": "application/x-www-form-urlencoded"}}, id="curl -d"),
        pytest.param({"content": BODY.encode("utf-8-sig")}, id="byte-order mark"),
        pytest.param({"content": as_csv(SAMPLES)}, id="csv"),
        pytest.param({"content": workbook(SAMPLES)}, id="xlsx"),
        pytest.param({"files": {"file": ("lab.csv", as_csv(SAMPLES))}}, id="form"),
    ],
)
def test_every_way_of_sending_stores_the_same(api, sent):
    stream = Stream(api)
    ok(api.post(f"{stream.path}/assays", **sent))
    assert [row[2] for row in stored(stream)] == [11.25, 11.5]


def test_a_files_other_columns_are_listed_and_a_dry_run_stores_nothing(api):
    stream, file = Stream(api, ["Al2O3"]), f"time;AL2O3 (%);operator\n{iso(hours_ago(1))};27,1;Kim\n"
    seen = ok(api.post(f"{stream.path}/assays?dry_run=true", content=file))
    assert (seen["stored"], seen["ignored"], seen["variables"][0]["max"], stored(stream)) == (1, ["operator"], 27.1, [])
    assert api.post(f"{stream.path}/assays", content=file.replace("AL2O3", "MgO")).status_code == 422


def test_a_file_can_declare_its_stream(api):
    file = as_csv(simulated_samples(9, names=["CaO", "limestone_feed"])[::2])
    assert api.post("/streams/from-a-file/assays", content=file).status_code == 404
    seen = ok(api.post("/streams/from-a-file/assays?create=true&targets=cao&dry_run=true", content=file))
    assert api.get("/streams/from-a-file").status_code == 404
    assert ok(api.post("/streams/from-a-file/assays?create=true&targets=cao", content=file))["stored"] == 10
    shown = ok(api.get("/streams/from-a-file"))
    assert shown.items() >= seen["settings"].items()
    assert (shown["interval"], [each["role"] for each in shown["variables"]]) == ("PT2H", ["target", "input"])


def test_an_export_imports_again_unchanged_and_holds_no_formula(api):
    names = ["=cmd|' /C calc'!A0", "Co", "CO", "time", 'a,"b"']
    source, copy = Stream(api, names), Stream(api, names)
    values = [
        -0.1 - 0.2,
        "<0.01",
        ">99",
        {"value": 1e-300, "quality": "bad"},
        {"value": 1234.567, "quality": "uncertain"},
    ]
    source.post(*({"time": 1772323200123 + step, "values": dict(zip(names, values, strict=True))} for step in (0, 877)))
    export = api.get(f"{source.path}/assays?format=csv")
    assert export.text == api.get(f"{source.path}/assays", headers={"Accept": "text/csv"}).text
    assert ",=" not in export.text
    assert counts(ok(api.post(f"{source.path}/assays", content=export.content))) == (0, 10, 0, [])
    ok(api.post(f"{copy.path}/assays", content=export.content))
    assert stored(copy) == stored(source)
