import pytest

from app.labfiles import Expected
from tests.labfiles.helpers import contents, hourly, places, read, refused, values

A = "2026-03-01 08:00"


def column(*cells, delimiter=";", **options):
    return read(hourly(*cells, delimiter=delimiter), **options)


@pytest.mark.parametrize(
    ("text", "value", "qualifier"),
    [
        ("<0.01", 0.01, "<"),
        ("<0,002", 0.002, "<"),
        ("< 0.01", 0.01, "<"),
        ("≤0.01", 0.01, "<"),
        ("＜0.01", 0.01, "<"),
        (">99", 99, ">"),
        (">=99,5", 99.5, ">"),
        ("−1.5", -1.5, None),
        ("+.5", 0.5, None),
        ("1,5E-3", 0.0015, None),
        ("1,234.5", 1234.5, None),
        ("1.234,5", 1234.5, None),
        ("1\u202f234,5", 1234.5, None),
        ("1'234.5", 1234.5, None),
        ("1,234,567", 1234567, None),
        ("1.234.567", 1234567, None),
        ("12,34,567.5", 1234567.5, None),
        ("0,123", 0.123, None),
        ("1234,567", 1234.567, None),
        ("'11.2", 11.2, None),
    ],
)
def test_a_value_is_read_as_written(text, value, qualifier):
    assert contents(column(text))["CaO"][0][1:3] == (value, qualifier)


@pytest.mark.parametrize(
    "text",
    [
        "",
        " ",
        *[
            "n.d.",
            "N/A",
            "-",
            "—",
            "#N/A",
            "#DIV/0!",
            "NaN",
            "null",
            "<LOD",
            "未检出",
            "I/O Timeout",
            "Bad Input",
            "[-11059] No Good Data",
        ],
    ],
)
def test_words_for_not_measured_are_counted(text):
    reading = column(1, text)
    assert (values(reading), reading.not_measured, reading.rejected) == ([1], 1, [])


@pytest.mark.parametrize(
    "text",
    [
        "1l.2",
        "inf",
        "1e999",
        "1.2.3",
        "1,23,4",
        "1 2",
        "1-2",
        "1_000",
        "10³",
        "5k",
        "11.2*",
        "(1.5)",
        "true",
        "<",
        "###",
    ],
)
def test_other_text_is_rejected_at_its_place(text):
    reading = column(1, text)
    assert (values(reading), places(reading)) == ([1], [("malformed_value", 3, "CaO")])
    assert text in reading.rejected[0].message


def test_a_variable_has_its_own_missing_values():
    expected = [Expected("CaO", missing_values=(-9999, "Off", "-1")), Expected("Al2O3")]
    reading = read(hourly("-9999.0,-9999", "OFF,1", "-1.0,2", "4,3", header="time,CaO,Al2O3"), expected)
    assert (values(reading), values(reading, "Al2O3"), reading.not_measured) == ([4], [-9999, 1, 2, 3], 3)


@pytest.mark.parametrize(
    ("cells", "delimiter", "right"),
    [
        (["1,234", "2,5"], ";", [1.234, 2.5]),
        (["1,234", "987.5"], ";", [1234, 987.5]),
        (["1.234", "987,5"], ";", [1234, 987.5]),
        (["1.234", "2.5"], ";", [1.234, 2.5]),
        ([">1,234", "1,234.5"], "\t", [1234, 1234.5]),
        (["1.234", "987"], ",", [1.234, 987]),
        (["1.234", "1.250"], "\t", [1.234, 1.25]),
        (["1.234", "1.5", '"1,5"'], ",", [1.234, 1.5, 1.5]),
    ],
)
def test_the_column_settles_whether_a_mark_groups_thousands(cells, delimiter, right):
    assert values(column(*cells, delimiter=delimiter)) == right


def test_other_columns_settle_what_a_column_cannot():
    assert values(read(hourly('"1,234",27.1', header="time,CaO,Al2O3"))) == [1234]
    assert values(read(hourly("1,234;27,1", header="time,CaO,Al2O3", delimiter=";"))) == [1.234]


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [
        (["987", "1,234"], ";"),
        (["987", "1.234"], ";"),
        (["987", "1.234"], "\t"),
        (["987", '"1,234"'], ","),
        (['"1,5"', "1.234"], ","),
        (["1.25", "1,234"], "\t"),
        (["1.5", "1,234", "2,5"], ";"),
    ],
)
def test_an_unsettled_mark_is_asked_for(cells, delimiter):
    content = hourly(*cells, delimiter=delimiter)
    problem = refused(content)
    assert (problem.code, problem.row, problem.column) == ("ambiguous_number", 3, "CaO")
    assert "--decimal" in problem.fix
    assert {values(read(content, decimal=mark))[1] for mark in ("point", "comma")} == {1.234, 1234}


def qualities(reading, name="CaO"):
    return [entry[3] for entry in contents(reading)[name]]


def test_a_value_carries_its_quality():
    reading = read(hourly("1,Good", "2,", "3,Questionable", "4,Bad_NotConnected", "5,so-so", header="time,CaO,Quality"))
    assert qualities(reading) == ["good", "good", "uncertain", "bad"]
    assert places(reading) == [("malformed_quality", 6, "Quality")]


def test_quality_zero_is_bad_only_among_opc_da_codes():
    assert qualities(read(hourly("1,192", "2,64", "3,0", header="time,CaO,Quality"))) == ["good", "uncertain", "bad"]
    assert places(read(hourly("1,0", header="time,CaO,Quality"))) == [("malformed_quality", 2, "Quality")]


def test_a_status_marks_a_value_only_where_it_speaks_of_quality():
    reading = read(hourly("1,Released", "2,Rejected", "0,I/O Timeout", "3,Deleted", header="time,CaO,Status"))
    assert qualities(reading) == ["good", "bad", "bad", "bad"]


@pytest.mark.parametrize("header", ["time,CaO,CaO quality,Al2O3,Al2O3.Quality", "time,CaO,Quality,Al2O3,Quality"])
def test_each_variable_can_have_a_quality_column(header):
    reading = read(hourly("1,bad,2,good", header=header), None)
    assert (qualities(reading), qualities(reading, "Al2O3"), reading.ignored) == (["bad"], ["good"], [])


@pytest.mark.parametrize(
    ("header", "row", "right"),
    [
        ("CaO,Quality,MgO,Quality", "1,good,2,bad", {"CaO": (None, "good")}),
        ("MgO,Quality,CaO,Quality", "2,good,1,bad", {"CaO": (None, "bad")}),
        ("CaO,CaO SD,Quality,MgO,MgO SD,Quality", "1,0.1,bad,2,0.1,good", {"CaO": (None, "bad")}),
        ("Prefix,CaO,Prefix,Al2O3", ",1,<,2", {"CaO": (None, "good"), "Al2O3": ("<", "good")}),
        ("Analyte,Operator,Result", "CaO,<,1", {"CaO": ("<", "good")}),
    ],
)
def test_a_quality_or_qualifier_goes_to_its_own_value(header, row, right):
    reading = read(hourly(row, header=f"time,{header}"))
    assert {name: only[2:] for name, (only,) in contents(reading).items()} == right


def replicates(*rows):
    return read("time,Sample ID,CaO,Quality\n" + "".join(f"{A},{row}\n" for row in rows))


@pytest.mark.parametrize(
    ("rows", "right"),
    [
        (["a,10,", "b,11,", "c,15,"], (12, None, "good")),
        (["a,10,", "a,10,", "b,12,"], (11, None, "good")),
        (["a,10,", "b,10,", "c,13,"], (11, None, "good")),
        (["a,10,", "b,12,uncertain", "c,99,bad"], (11, None, "uncertain")),
        (["a,<1,", "b,2,"], (1.5, "<", "good")),
    ],
)
def test_replicates_with_their_own_ids_are_averaged(rows, right):
    reading = replicates(*rows)
    assert [entry[1:] for entry in contents(reading)["CaO"]] == [right]
    assert (reading.understood["replicates_averaged"], reading.ignored) == (1, [])


@pytest.mark.parametrize(
    "rows", [["a,10,", "a,11,"], [",10,", ",11,"], ["a,10,", ",11,"], ["a,<1,", "b,>9,"], ["a,1,", "a,<1,"]]
)
def test_values_that_nothing_tells_apart_are_all_left_out(rows):
    reading = replicates(*rows)
    assert (values(reading), places(reading)) == ([], [("conflict", 2, "CaO"), ("conflict", 3, "CaO")])
    assert "row 3" in reading.rejected[0].message


def test_a_qualifier_may_stand_in_a_column_of_its_own():
    for title in ("Qualifier", "Flag", "CaO flag"):
        reading = read(hourly("0.01,<", "2,", ">3,<", header=f"time,CaO,{title}"))
        assert [entry[2] for entry in contents(reading)["CaO"]] == ["<", None]
        assert places(reading) == [("malformed_qualifier", 4, title)]


def test_a_replicate_number_tells_one_sample_s_values_apart():
    assert values(read(f"time,Sample ID,Replicate,CaO\n{A},S1,1,10\n{A},S1,2,12\n")) == [11]
