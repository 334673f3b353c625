import pytest

from tests.labfiles.helpers import contents, hourly, places, read


def test_a_result_that_is_not_valid_is_bad():
    reading = read(hourly("1,True", "2,False", "3,0", header="time,CaO,Valid"))
    assert [quality for *_, quality in contents(reading)["CaO"]] == ["good", "bad", "bad"]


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


def test_a_qualifier_may_stand_in_a_column_of_its_own():
    for title in ("Qualifier", "Flag", "CaO flag"):
        reading = read(hourly("0.01,<", "2,", ">3,<", header=f"time,CaO,{title}"))
        assert [entry[2] for entry in contents(reading)["CaO"]] == ["<", None]
        assert places(reading) == [("malformed_qualifier", 4, title)]
