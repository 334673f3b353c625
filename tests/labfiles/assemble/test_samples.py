import pytest

from tests.labfiles.helpers import LONG, OXIDES, A, B, contents, hourly, places, read, refused, values


def test_a_long_table_reports_the_analytes_that_were_not_used():
    assert read(f"time,analyte,value\n{LONG}{A},Colour,grey\n", OXIDES[:1]).ignored == ["Al2O3", "Colour"]


def test_a_filter_chooses_sampling_points():
    content = hourly("Feed,1", "Tail,spilt", " Feed,3", "Feed 2,4", header="time,Point,CaO")
    reading = read(content, where=(("point", "Feed"),))
    assert (values(reading), reading.rejected, reading.understood["rows_filtered_out"]) == ([1, 3], [], 2)
    assert values(read(content, where=(("Point", "Feed"), ("Point", "Feed 2")))) == [1, 3, 4]
    assert "'Tail'" in refused(content, where=(("Point", "Head"),)).message


def test_tags_from_several_places_need_no_filter():
    reading = read(hourly("Kiln,CaO,1", "Mill,Al2O3,2", header="time,location,tag,value"))
    assert (values(reading), values(reading, "Al2O3")) == ([1], [2])


def test_standards_among_the_sample_ids_are_rejected():
    reading = read(f"time,Sample ID,CaO\n{A},S-1,11\n{A},CRM-7,50\n{B},Blank,0\n")
    assert (values(reading), {problem.code for problem in reading.rejected}) == ([11], {"reference_material"})
    assert values(read(f"time,Sample ID,CaO\n{A},CRM-7,50\n{B},CRM-7,51\n")) == [50, 51]


def test_replicates_may_differ_in_who_measured_them_and_the_product_may_change_over_time():
    rows = f"{A},1,CEM I,Kim,10\n{A},2,CEM I,Li,12\n{B},3,CEM II,Li,20\n"
    assert values(read("time,Sample ID,Product,Technician,CaO\n" + rows)) == [11, 20]


def test_a_blank_is_found_by_any_word_of_its_id():
    assert values(read(hourly("S-1,11", "Quartz Blank,0", header="time,Sample ID,CaO"))) == [11]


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


def test_a_replicate_number_tells_one_sample_s_values_apart():
    assert values(read(f"time,Sample ID,Replicate,CaO\n{A},S1,1,10\n{A},S1,2,12\n")) == [11]
