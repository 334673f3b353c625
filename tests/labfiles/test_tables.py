import json

import pytest

from app.labfiles import Expected, TooLarge, match_names
from app.labfiles import text as text_module
from tests.labfiles.helpers import OXIDES, contents, hourly, ms, places, read, refused, values

A, B = "2026-03-01 08:00", "2026-03-01 09:00"
CLEAN = f"time,CaO,Al2O3\n{A},11.2,27.1\n{B},11.4,26.9\n"
RIGHT = {
    "CaO": [(ms(A), 11.2, None, "good"), (ms(B), 11.4, None, "good")],
    "Al2O3": [(ms(A), 27.1, None, "good"), (ms(B), 26.9, None, "good")],
}
ROWS = CLEAN.partition("\n")[2]
LONG = f"{A},CaO,11.2\n{A},Al2O3,27.1\n{B},CaO,11.4\n{B},Al2O3,26.9\n"
SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "quoted decimal commas": f'time,CaO,Al2O3\n{A},"11,2","27,1"\n{B},"11,4","26,9"\n',
    "all quoted": "\r\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
    "padded": CLEAN.replace(",", " , "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "no last line ending": CLEAN.strip(),
    "end-of-file character": CLEAN + "\x1a",
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": f"Lab report; week 9\nPrinted,2026-03-02,Page,1\nAnalytes,CaO,Al2O3\n\n{CLEAN}",
    "title with an inch mark": f'Samples from the 6" line\n{CLEAN}',
    "header of two rows": f"Sampled,Oxides,\n,CaO,Al2O3\n,%,%\n{ROWS}",
    "date beside the full time": f"Date,Timestamp,CaO,Al2O3\n{A[:10]},{A},11.2,27.1\n{B[:10]},{B},11.4,26.9\n",
    "units row": f"time,CaO,Al2O3\n,%,wt%\n{ROWS}",
    "units and limits rows": f"time,CaO,Al2O3\nUnit,[%],[%]\nLOD,0.01,0.01\n{ROWS}",
    "limit of reporting": f"time,CaO,Al2O3\nLOR,0.01,0.01\n{ROWS}",
    "units in titles": f"time,CaO (%),Al₂O₃ [wt.%]\n{ROWS}",
    "units on a second line of the titles": f'time,"CaO\n(%)","Al2O3\n(%)"\n{ROWS}',
    "units in cells": f"time,CaO,Al2O3\n{A},11.2%,27.1 %\n{B},11.4%,26.9 %\n",
    "empty rows and columns": f"\n,time,,CaO,Al2O3,\n,,,,,\n,{A},,11.2,27.1,\n\n,{B},,11.4,26.9,\n\n",
    "trailing delimiters": f"time,CaO,Al2O3\n{ROWS.replace(chr(10), ',' + chr(10))}",
    "untitled time": f",CaO,Al2O3\n{ROWS}",
    "row numbers": f",time,CaO,Al2O3\n0,{A},11.2,27.1\n1,{B},11.4,26.9\n",
    "text columns": f"Sample ID,CaO,Al2O3,Operator,Sampled\n26030101,11.2,27.1,Li,{A}\n26030102,11.4,26.9,Wu,{B}\n",
    "remarks": f'time,Remark,CaO,Al2O3\n{A},"wet,\nredone",11.2,27.1\n{B},6" line,11.4,26.9\n',
    "two inch marks": f'time,Remark,CaO,Al2O3\n{A},6" line,11.2,27.1\n{B},8" line,11.4,26.9\n',
    "reported beside sampled": f"Reported,Sampled,CaO,Al2O3\n{B},{A},11.2,27.1\n{B},{B},11.4,26.9\n",
    "reported beside an epoch": f"time,Reported,CaO,Al2O3\n{ms(A)},{B},11.2,27.1\n{ms(B)},{B},11.4,26.9\n",
    "unsorted and repeated": f"time,CaO,Al2O3\n{B},11.4,26.9\n{ROWS}",
    "repeated header": f"time,CaO,Al2O3\n{A},11.2,27.1\ntime,CaO,Al2O3\n{B},11.4,26.9\n",
    "footer": f"{CLEAN}\nMean,11.3,27\nEnd of report\n",
    "long": f"time,analyte,value\n{LONG}",
    "long from a historian": f"DateTime,TagName,Value\n{LONG}",
    "long with untidy names": f"time,analyte,value\n{LONG}".replace("CaO,11.4", "CAO. ,11.4"),
    "long in Chinese": f"取样时间,分析项目,结果\n{LONG}".encode("gbk"),
    "long with a repeated header": f"time,analyte,value\n{LONG}time,analyte,value\n{LONG}",
    "long from a LIMS": "Sample No,Sampled,Test,Component,Result,Units,Status\n"
    + "".join(f"7,{row.replace(',', ',XRF,', 1)},%,Authorised\n" for row in LONG.splitlines()),
}


@pytest.mark.parametrize("expected", [OXIDES, None], ids=["declared", "discovered"])
@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_an_ordinary_file_reads_like_a_clean_one(content, expected):
    reading = read(content, expected)
    assert (contents(reading), reading.rejected) == (RIGHT, [])


def test_declared_names_reveal_a_long_table_with_unknown_titles():
    assert contents(read(f"Wann,Stoff,Gehalt\n{LONG}")) == RIGHT


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1252", "Glühverlust"),
        ("gbk", "氧化钙"),
        ("cp1251", "Влажность"),
        ("utf-8", "Température"),
        ("utf-8", "水分"),
    ],
)
def test_names_survive_a_code_page(encoding, name, declared):
    data = hourly(1, 2, header=f"time,{name}").encode(encoding)
    assert values(read(data, [Expected(name)] if declared else None), name) == [1, 2]


def test_the_encoding_can_be_named():
    data = hourly(1, header="time,Υγρασία").encode("cp1253")
    assert list(read(data, None, encoding="cp1253").series) == ["Υγρασία"]
    assert refused(data, encoding="utf-8").code == refused(data, encoding="nonsense").code == "wrong_encoding"


def test_the_reading_says_what_was_understood():
    reading = read("Report\nDatum;Zeit;AL2O3 (%);Prüfer;MgO\n13.03.2026;08:00;27,1;Li;2\nMittelwert;;27,1;;2\n")
    assert (reading.ignored, reading.units) == (["Prüfer", "MgO"], {"Al2O3": "%"})
    assert json.loads(json.dumps(reading.understood)) == {
        "format": "csv",
        "encoding": "utf_8",
        "delimiter": ";",
        "decimal": "comma",
        "header_row": 2,
        "layout": "wide",
        "time_column": "Datum + Zeit",
        "time_form": "DD.MM.YYYY and time of day",
        "timezone": "UTC",
        "first_time": "2026-03-13T08:00:00Z",
        "last_time": "2026-03-13T08:00:00Z",
        "variables": {"AL2O3 (%)": "Al2O3"},
        "rows": 1,
        "rows_filtered_out": 0,
        "rows_skipped": [4],
        "replicates_averaged": 0,
    }


def test_discovery_takes_numeric_and_blank_columns_in_order():
    reading = read(hourly("7,Li,1,,2,3,4", header="time,Batch,By,Fe (total),ph_s,feed (t/h),Au (ppm),Au (%)"), None)
    assert list(reading.series) == ["Fe (total)", "ph_s", "feed", "Au (ppm)", "Au (%)"]
    assert (reading.ignored, reading.units["feed"]) == (["Batch", "By"], "t/h")


def test_a_long_table_reports_the_analytes_that_were_not_used():
    assert read(f"time,analyte,value\n{LONG}{A},Colour,grey\n", OXIDES[:1]).ignored == ["Al2O3", "Colour"]


@pytest.mark.parametrize(
    "name",
    ["Al₂O₃", "AL2O3 (%)", " al2o3 ", "Al2O3 %", "%Al2O3", "Al2O3, %", "al2o3_pct", "Ａｌ２Ｏ３（％）", "ai-101.pv"],
)
def test_spellings_of_a_name_find_the_variable(name):
    assert match_names([name, "MgO"], [Expected("Al2O3", aliases=("AI-101.PV",))]) == {name: "Al2O3"}


@pytest.mark.parametrize(
    ("given", "declared", "matched"),
    [
        (["CO", "Co (ppm)", "co"], ["Co", "CO"], {"CO": "CO", "Co (ppm)": "Co"}),
        (["CO", "Co"], ["Co"], {"Co": "Co"}),
        (["CaO (free)"], ["CaO"], {}),
        (["TI_1_12", "size -40"], ["TI_11_2", "size 40"], {}),
    ],
)
def test_different_analytes_stay_apart(given, declared, matched):
    assert match_names(given, [Expected(name) for name in declared]) == matched


REFUSALS = {
    "empty": ("", "no_rows", None, None),
    "header alone": ("time,CaO\n", "no_rows", 1, None),
    "no header": (ROWS, "no_header", 1, None),
    "no variable": (hourly(1, header="time,MgO"), "no_variables", 1, None),
    "no analyte": (f"time,analyte,value\n{A},MgO,1\n", "no_variables", 1, None),
    "no times": ("time,CaO\n1,11.2\n2,11.4\n", "no_time_column", 1, "time"),
    "only the report's time is legible": (
        f"Sample time,Reported,CaO\nnoon,{B},1\n",
        "no_time_column",
        1,
        "Sample time",
    ),
    "two times": (f"Start,End,CaO\n{A},{B},1\n", "ambiguous_time_column", 1, None),
    "a variable twice": (hourly("1,2", header="time,CaO,cao (%)"), "duplicate_column", 1, "cao (%)"),
    "columns change": (f"{CLEAN}time,Al2O3,CaO\n{ROWS}", "second_header", 4, None),
    "unclosed quote": (hourly('1,"wet', "2,dry", header="time,CaO,Remark"), "malformed_row", 2, None),
    "ditto marks": (hourly('1,"', "2,dry", '3,"', header="time,CaO,Remark"), "malformed_row", 2, None),
    "unit in the title": (hourly(1, header="time,CaO (ppm)"), "unit_mismatch", 1, "CaO (ppm)"),
    "unit under the title": (f"time,CaO\n,g/t\n{A},1\n", "unit_mismatch", 2, "CaO"),
    "unit in a cell": (hourly(1, "2 ppm"), "unit_mismatch", 3, "CaO"),
    "unit in a column": (hourly("CaO,1,%", "CaO,2,ppm", header="time,analyte,value,unit"), "unit_mismatch", 3, "unit"),
    "two points": (hourly("Feed,1", "Tail,2", header="time,Sampling point,CaO"), "mixed_samples", 3, "Sampling point"),
    "a standard": (hourly(",1", "CRM,2", header="time,Sample type,CaO"), "mixed_samples", 3, "Sample type"),
    "points called samples": (f"time,Sample,CaO\n{A},Feed,1\n{A},Tail,2\n{B},Feed,3\n", "mixed_samples", 3, "Sample"),
    "two products at once": (
        f"time,Sample ID,Product,CaO\n{A},1,Clinker,65\n{A},2,Meal,43\n",
        "mixed_samples",
        3,
        "Product",
    ),
    "shifts of one date": (
        "Date,Shift,Lab no,CaO\n2026-03-01,1,7,11\n2026-03-01,2,8,12\n",
        "mixed_samples",
        3,
        "Shift",
    ),
    "another zone": ("Time (EST),CaO\n2026-03-01 08:00,1\n", "other_timezone", 1, "Time (EST)"),
    "xls": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(100), "unknown_format", None, None),
}


@pytest.mark.parametrize(("content", "code", "row", "column"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_names_its_cause_and_place(content, code, row, column):
    problem = refused(content)
    assert (problem.code, problem.row, problem.column) == (code, row, column)


def test_the_time_column_can_be_named():
    content = f"Start,End,CaO\n{A},{B},1\n"
    assert contents(read(content, time_column="end")) == {"CaO": [(ms(B), 1, None, "good")]}
    assert refused(content, time_column="Middle").code == "unknown_column"


def test_a_filter_chooses_sampling_points():
    content = hourly("Feed,1", "Tail,spilt", " Feed,3", "Feed 2,4", header="time,Point,CaO")
    reading = read(content, where=(("point", "Feed"),))
    assert (values(reading), reading.rejected, reading.understood["rows_filtered_out"]) == ([1, 3], [], 2)
    assert values(read(content, where=(("Point", "Feed"), ("Point", "Feed 2")))) == [1, 3, 4]
    assert "'Tail'" in refused(content, where=(("Point", "Head"),)).message


def test_tags_from_several_places_need_no_filter():
    reading = read(hourly("Kiln,CaO,1", "Mill,Al2O3,2", header="time,location,tag,value"))
    assert (values(reading), values(reading, "Al2O3")) == ([1], [2])


@pytest.mark.parametrize("remark", ["dry", '6" line'], ids=["plain", "stray quote"])
def test_a_row_with_too_many_cells_is_rejected(remark):
    reading = read(hourly(f"{remark},11.2,27.1", "dry,11,4,26.9", header="time,Remark,CaO,Al2O3"))
    assert (values(reading), places(reading)) == ([11.2], [("malformed_row", 3, None)])


def test_a_last_row_that_was_cut_off_is_rejected():
    reading = read(CLEAN.removesuffix(".4,26.9\n"))
    assert (values(reading), places(reading)) == ([11.2], [("malformed_row", 3, None)])


def test_row_numbers_count_every_line_across_blocks(monkeypatch):
    monkeypatch.setattr(text_module, "_BLOCK_BYTES", 100)
    rows = ["1,"] * 12 + ["x,\n"] + ['2,"two\nlines"', "y,"]
    reading = read("Title\n\n" + hourly(*rows, header="time,CaO,Remark"))
    assert places(reading) == [("malformed_value", 16, "CaO"), ("malformed_value", 20, "CaO")]
    assert values(reading) == [1] * 12 + [2]


def test_only_the_first_thousand_rejections_are_described():
    reading = read(CLEAN + "soon,1,2\n" * 1500)
    assert (len(reading.rejected), reading.rejected_count) == (1000, 1500)


def test_files_past_a_limit_are_refused():
    assert values(read(CLEAN, max_values=4)) == [11.2, 11.4]
    with pytest.raises(TooLarge, match="3 values"):
        read(CLEAN, max_values=3)
    with pytest.raises(TooLarge, match="columns"):
        read(hourly("1," * 2000, header="time" + ",CaO" * 2001))
    with pytest.raises(TooLarge, match="cells"):
        read(CLEAN + "\n" * 1_000_000, max_values=100)


def test_tags_may_be_numbers():
    assert list(read(hourly("1,2", header="time,101,45001"), None).series) == ["101", "45001"]


def test_a_variable_may_be_called_time_or_value():
    expected = [Expected("value"), Expected("time")]
    assert values(read(hourly("Li,1", header="Sampled,Operator,value"), expected), "value") == [1]
    assert values(read(hourly("time,1", header="time,variable,value"), expected), "time") == [1]


def test_standards_among_the_sample_ids_are_rejected():
    reading = read(f"time,Sample ID,CaO\n{A},S-1,11\n{A},CRM-7,50\n{B},Blank,0\n")
    assert (values(reading), {problem.code for problem in reading.rejected}) == ([11], {"reference_material"})
    assert values(read(f"time,Sample ID,CaO\n{A},CRM-7,50\n{B},CRM-7,51\n")) == [50, 51]


def test_replicates_may_differ_in_who_measured_them_and_the_product_may_change_over_time():
    rows = f"{A},1,CEM I,Kim,10\n{A},2,CEM I,Li,12\n{B},3,CEM II,Li,20\n"
    assert values(read("time,Sample ID,Product,Technician,CaO\n" + rows)) == [11, 20]


def test_a_result_that_is_not_valid_is_bad():
    reading = read(hourly("1,True", "2,False", "3,0", header="time,CaO,Valid"))
    assert [quality for *_, quality in contents(reading)["CaO"]] == ["good", "bad", "bad"]


def test_a_blank_is_found_by_any_word_of_its_id():
    assert values(read(hourly("S-1,11", "Quartz Blank,0", header="time,Sample ID,CaO"))) == [11]


def test_a_title_may_name_the_streams_own_zone():
    assert (
        read("Time (CET),CaO\n2026-03-01 08:00,1\n", timezone="Europe/Berlin").understood["first_time"][11:13] == "07"
    )
