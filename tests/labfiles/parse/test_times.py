import pytest

from app.labfiles import parse_time
from tests.labfiles.helpers import ms, places, read, refused, times, values


def file_of(*texts, header="time"):
    return f"{header};CaO\n" + "".join(f"{text};{number}\n" for number, text in enumerate(texts))


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-13T14:05:00Z",
        "2026-03-13T22:05:00.000+08:00",
        "2026-03-13 19:35+0530",
        "2026-03-13 09:05:00 -05",
        "2026-03-13 14:05:00 UTC",
        "2026-03-13 22:05:00 CST",
        "2026-03-13 22:05 GMT+8",
        "2026/3/13 22:05",
        "2026.03.13 22:05:00",
        "2026年3月13日 22时05分",
        "2026/3/13 下午10:05",
        "20260313T140500Z",
        "20260313 2205",
        "202603132205",
        "20260313220500",
        "13.03.2026 22:05",
        "13.3.26 22.05",
        "13-03-2026 22:05",
        "13/03/2026, 22h05",
        "3/13/2026 10:05:00 PM",
        "3/13/26 10:05\u202fp.m.",
        "13-Mar-26 22:05:00",
        "13MAR2026:22:05:00",
        "13. März 2026 22:05",
        "March 13th, 2026 at 10:05 pm",
        "Fri, 13 Mar 2026 14:05:00 GMT",
        "22:05 13/03/2026",
        "46094.92013889",
        "46094,92013889",
        "1773410700",
        "1773410700000",
        "1773410700000000000",
    ],
)
def test_the_usual_spellings_give_one_instant(text):
    assert times(read(file_of(text), timezone="Asia/Shanghai")) == [ms("2026-03-13T14:05")]


@pytest.mark.parametrize(
    ("header", "text", "right"),
    [
        ("time", "2026-02-28 24:00", "2026-03-01T00:00"),
        ("time", "3/13/2026 12:30 AM", "2026-03-13T00:30"),
        ("time", "3/13/2026 12:30 PM", "2026-03-13T12:30"),
        ("date", "20260313", "2026-03-13T00:00"),
        ("Date;Time", "2026-02-28;24:00", "2026-03-01T00:00"),
        ("Time;Date", "8:05 PM;13/03/2026", "2026-03-13T20:05"),
        ("Date;Time", "2026-03-13 00:00:00;08:05", "2026-03-13T08:05"),
        ("Date;Time", "20260313;805", "2026-03-13T08:05"),
        ("Date;Hour", "2026-03-13;8", "2026-03-13T08:00"),
        ("Date;Time sampled", "2026-03-13;0830", "2026-03-13T08:30"),
        ("Date;Time (hhmm)", "2026-03-13;0830", "2026-03-13T08:30"),
        ("Fecha;Hora", "13/03/2026;14", "2026-03-13T14:00"),
        ("Date;Residence time", "2026-03-13;14", "2026-03-13T00:00"),
        ("Date;Time;AM/PM", "2026-03-13;8:05;PM", "2026-03-13T20:05"),
        ("Date;Time;", "2026-03-13;12:00;a.m.", "2026-03-13T00:00"),
        ("Report date;Report time;Date;Time", "2026-03-14;10:00;2026-03-13;08:05", "2026-03-13T08:05"),
        ("Time (UTC+8)", "2026-03-13 08:05", "2026-03-13T00:05"),
        ("Time (UTC + 8)", "2026-03-13 08:05", "2026-03-13T00:05"),
        ("Time (UTC−5)", "2026-03-13 08:05", "2026-03-13T13:05"),
        ("Time UTC+5.5", "2026-03-13 08:05", "2026-03-13T02:35"),
        ("Time GMT+530", "2026-03-13 08:05", "2026-03-13T02:35"),
        ("Time GMT+05:30", "2026-03-13 08:05", "2026-03-13T02:35"),
        ("time;timezone", "2026-03-13 08:05;+08:00", "2026-03-13T00:05"),
    ],
)
def test_a_time_is_put_together_from_what_the_table_says(header, text, right):
    assert times(read(file_of(text, header=header))) == [ms(right)]


@pytest.mark.parametrize("header", ["time_utc", "TimestampUTC", "UTCTime"])
def test_a_header_that_says_utc_outranks_the_timezone(header):
    assert times(read(file_of("2026-03-13 08:00", header=header), timezone="Asia/Tokyo")) == [ms("2026-03-13T08")]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "malformed_time"),
        ("yesterday", "malformed_time"),
        ("2026-02-30 08:00", "malformed_time"),
        ("2026-03-01 24:30", "malformed_time"),
        ("2026-03-01 08:61", "malformed_time"),
        ("2026-03-01 08:00 PST", "malformed_time"),
        ("2026-03-01+08:00", "malformed_time"),
        ("2026-03-01-05:00", "malformed_time"),
        ("30000", "malformed_time"),
        ("1026-03-01 08:00", "time_out_of_range"),
        ("2062-03-01 08:00", "future_time"),
    ],
)
def test_a_row_with_a_bad_time_is_rejected(text, code):
    reading = read(file_of("2026-03-01 07:00", text, "2026-03-01 09:00"), latest=ms("2026-03-01T09:00"))
    assert (values(reading), places(reading)) == ([0, 2], [(code, 3, "time")])


def test_minutes_in_a_column_of_their_own_are_not_dropped():
    problem = refused(file_of("2026-03-01;8;45", header="Date;Hour;Minute"))
    assert (problem.code, problem.column) == ("split_time", "Minute")


def test_a_blank_time_of_day_is_not_midnight():
    reading = read(file_of("2026-03-01;07:00", "2026-03-02;", header="Date;Time"))
    assert places(reading) == [("malformed_time", 3, "Date + Time")]


def test_rows_prepared_for_the_future_are_harmless_while_empty():
    assert read("time,CaO\n2026-03-01,1\n2026-03-02,\n", latest=ms("2026-03-01T09:00")).rejected == []


@pytest.mark.parametrize("text", ["2026-03-01 08:00", "2026-03-01", "46082.5"])
def test_local_times_and_dates_need_a_timezone(text):
    problem = refused(file_of(text), timezone=None)
    assert (problem.code, problem.row, problem.column) == ("timezone_needed", 2, "time")


def test_a_date_is_the_start_of_its_day_even_without_a_midnight():
    assert times(read(file_of("2018-11-04"), timezone="America/Sao_Paulo")) == [ms("2018-11-04T03:00")]
    assert parse_time("2018-11-04", "America/Sao_Paulo") == ms("2018-11-04T03:00")


def test_one_date_settles_the_order_for_the_whole_column():
    assert times(read(file_of("02/02/2026", "01/02/2026", "13/02/2026")))[0] == ms("2026-02-01T00:00")
    assert times(read("time;CaO\n" + "01/02/2026;1\n" * 500 + "02/13/2026;1\n"))[0] == ms("2026-01-02T00:00")


@pytest.mark.parametrize(
    ("texts", "row"),
    [
        (["01/01/2026", "01/02/2026"], 3),
        (["01.02.2026"], 2),
        (["13/01/2026", "01/14/2026"], 3),
        (["26-03-01", "26-03-02"], 2),
        (["2026-12-03", "13/03/2026"], 3),
    ],
    ids=["unsettled", "with dots", "contradictory", "perhaps year first", "half converted"],
)
def test_the_order_of_day_and_month_is_never_guessed(texts, row):
    problem = refused(file_of(*texts))
    assert (problem.code, problem.row, problem.column) == ("ambiguous_date", row, "time")


def test_the_order_can_be_given_but_not_against_the_file():
    assert times(read(file_of("01/02/2026"), date_order="month-first")) == [ms("2026-01-02T00:00")]
    assert times(read(file_of("01/02/2026"), date_order="day-first")) == [ms("2026-02-01T00:00")]
    assert refused(file_of("01/02/2026", "13/02/2026"), date_order="month-first").row == 3


def test_two_digit_years_are_read_when_only_one_order_keeps_the_days_together():
    assert times(read(file_of("13/03/26", "14/03/26"))) == [ms("2026-03-13T00:00"), ms("2026-03-14T00:00")]


def in_berlin(day, *clocks):
    return read(file_of(*(f"2026-{day} {clock}" for clock in clocks)), timezone="Europe/Berlin")


@pytest.mark.parametrize(
    ("day", "clocks", "order", "minutes"),
    [
        ("10-25", ["02:00+02:00", "02:00+01:00"], [0, 1], [60]),
        ("10-25", ["02:00 CET", "02:00 CEST"], [1, 0], [60]),
        ("10-25", ["01:00", "02:00", "02:00", "03:00"], [0, 1, 2, 3], [60, 60, 60]),
        ("10-25", ["03:00", "02:00", "02:00", "01:00"], [3, 2, 1, 0], [60, 60, 60]),
        ("10-25", ["01:30", "02:00", "02:30", "02:00", "02:30"], [0, 1, 2, 3, 4], [30] * 4),
        ("03-29", ["01:00", "03:00"], [0, 1], [60]),
        ("03-29", ["01:00", "02:00", "04:00"], [0, 1, 2], [60, 60]),
    ],
)
def test_offsets_or_the_order_of_rows_settle_a_clock_change(day, clocks, order, minutes):
    series = in_berlin(day, *clocks).series["CaO"]
    assert (series.value.tolist(), ((series.time[1:] - series.time[:-1]) / 60_000).tolist()) == (order, minutes)


@pytest.mark.parametrize(
    ("day", "clocks", "rows"),
    [
        ("10-25", ["01:00", "02:00", "03:00"], [3]),
        ("10-25", ["02:00", "02:00"], [2, 3]),
        ("10-25", ["01:00", "02:00", "02:00", "02:00", "03:00"], [3, 4, 5]),
        ("10-25", ["04:00", "01:00", "02:00", "02:00", "03:00"], [4, 5]),
        ("03-29", ["01:00", "02:00", "03:00"], [3]),
    ],
)
def test_a_clock_change_that_the_order_leaves_open_is_rejected(day, clocks, rows):
    assert places(in_berlin(day, *clocks)) == [("clock_change", row, "time") for row in rows]


def test_each_analyte_of_a_long_table_has_its_own_order():
    rows = [f"2026-10-25 0{hour}:00,{name},{n}" for n, hour in enumerate([1, 2, 2, 3]) for name in ("CaO", "Al2O3")]
    reading = read("\n".join(["time,analyte,value", *rows]), timezone="Europe/Berlin")
    assert values(reading) == values(reading, "Al2O3") == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T00:00:00Z",
        "2026-03-01T08:00+08:00",
        "2026-03-01T08:00:00 08:00",
        "2026-02-28T24:00Z",
        "1772323200000",
        "2026-03-01 01:00",
        "2026-03-01T01:00+01:00[Europe/Berlin]",
    ],
)
def test_a_query_time_is_iso_8601_or_epoch_milliseconds(text):
    assert parse_time(text, "Europe/Berlin") == ms("2026-03-01T00:00")


@pytest.mark.parametrize(
    ("text", "timezone", "cause"),
    [
        ("01/03/2026", "UTC", "not a date"),
        ("2026-03-01+08:00", "UTC", "not a date"),
        ("2026-03-01T08:00", None, "no timezone"),
        ("2026-03-01T08:00", "Mars/Olympus", "not a timezone"),
        ("2026-10-25T02:30", "Europe/Berlin", "clocks change"),
        ("0001-01-01T00:00+08:00", None, "1900 to 2200"),
        ("9" * 19, None, "1900 to 2200"),
    ],
)
def test_a_bad_query_time_names_its_cause(text, timezone, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(text, timezone)


@pytest.mark.parametrize(("header", "text"), [("Date;Time", "2026-03-01;0.3333"), ("time", "2026030108")])
def test_a_number_that_only_looks_like_a_time_is_rejected(header, text):
    assert [problem.code for problem in read(file_of(text, header=header)).rejected] == ["malformed_time"]


@pytest.mark.parametrize("period", ["08:00-10:00", "06:00-06:00", "22:00-06:00", "0800-1000"])
def test_a_period_is_not_a_time_with_an_offset(period):
    reading = read(file_of("2026-03-01;07:00", f"2026-03-02;{period}", header="Date;Time"))
    assert places(reading) == [("malformed_time", 3, "Date + Time")]


@pytest.mark.parametrize(
    ("text", "timezone"),
    [("2026-03-01T02:00-05:00", None), ("2026-03-01 02:00 -0500", None), ("2026-03-01 02:00-05:00", "America/Toronto")],
)
def test_a_western_offset_is_not_a_period(text, timezone):
    assert times(read(file_of(text), timezone=timezone)) == [ms("2026-03-01T07:00")]


def test_a_title_may_name_the_streams_own_zone():
    assert (
        read("Time (CET),CaO\n2026-03-01 08:00,1\n", timezone="Europe/Berlin").understood["first_time"][11:13] == "07"
    )
