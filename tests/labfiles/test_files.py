import json

import pytest

from app.labfiles import TooLarge
from tests.labfiles.helpers import (
    CLEAN,
    LONG,
    OXIDES,
    RIGHT,
    ROWS,
    A,
    B,
    contents,
    hourly,
    ms,
    read,
    refused,
    values,
)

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
