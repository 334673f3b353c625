import pytest

from app.labfiles import Expected
from tests.labfiles.helpers import (
    contents,
    hourly,
    places,
    read,
    refused,
    values,
)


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
