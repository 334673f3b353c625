from app.labfiles import Expected
from tests.labfiles.helpers import (
    LONG,
    RIGHT,
    A,
    B,
    contents,
    hourly,
    ms,
    read,
    refused,
    values,
)


def test_declared_names_reveal_a_long_table_with_unknown_titles():
    assert contents(read(f"Wann,Stoff,Gehalt\n{LONG}")) == RIGHT


def test_discovery_takes_numeric_and_blank_columns_in_order():
    reading = read(hourly("7,Li,1,,2,3,4", header="time,Batch,By,Fe (total),ph_s,feed (t/h),Au (ppm),Au (%)"), None)
    assert list(reading.series) == ["Fe (total)", "ph_s", "feed", "Au (ppm)", "Au (%)"]
    assert (reading.ignored, reading.units["feed"]) == (["Batch", "By"], "t/h")


def test_the_time_column_can_be_named():
    content = f"Start,End,CaO\n{A},{B},1\n"
    assert contents(read(content, time_column="end")) == {"CaO": [(ms(B), 1, None, "good")]}
    assert refused(content, time_column="Middle").code == "unknown_column"


def test_tags_may_be_numbers():
    assert list(read(hourly("1,2", header="time,101,45001"), None).series) == ["101", "45001"]


def test_a_variable_may_be_called_time_or_value():
    expected = [Expected("value"), Expected("time")]
    assert values(read(hourly("Li,1", header="Sampled,Operator,value"), expected), "value") == [1]
    assert values(read(hourly("time,1", header="time,variable,value"), expected), "time") == [1]
