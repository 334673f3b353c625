import io
import random
import zipfile
from datetime import datetime, time

import fastexcel
import pytest

from app.labfiles import TooLarge
from tests.labfiles.helpers import contents, ms, places, read, refused, times, values, workbook

HEADER = ["time", "CaO"]


def at(hour):
    return datetime(2026, 3, 1, hour)


def column(*cells, **options):
    return read(workbook(Assays=[HEADER, *([at(hour), cell] for hour, cell in enumerate(cells))]), **options)


def edited(data, part, edit):
    output = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if name == part else old.read(name))
    return output.getvalue()


def test_numbers_keep_every_digit_among_text():
    reading = column(0.1234567890123456, 1.5e-12, "<0,002", "n.d.", "#N/A", "11.2")
    assert (values(reading), reading.not_measured) == ([0.1234567890123456, 1.5e-12, 0.002, 11.2], 2)


def test_stored_numbers_have_no_decimal_mark_but_text_does():
    assert values(column(1.234, "1,234", "2,5")) == [1.234, 1.234, 2.5]
    assert values(column(1.234, "1.234", decimal="comma")) == [1.234, 1234]
    assert refused(workbook(Assays=[HEADER, [at(0), 2.5], [at(1), "1,234"]])).code == "ambiguous_number"


def test_a_percentage_is_the_number_that_the_sheet_shows():
    reading = column((0.112, "0.0%"), (0.07, "0%"), (0.01234, "0.000%"), (11.4, '0.0"%"'), decimal="comma")
    assert (values(reading), reading.units) == ([11.2, 7, 1.234, 11.4], {"CaO": "%"})


def test_booleans_and_dates_are_not_values():
    assert places(column(1, True, at(0))) == [("malformed_value", 3, "CaO"), ("malformed_value", 4, "CaO")]


def test_excel_dates_are_local_and_rounded_to_the_second():
    data = workbook(Assays=[HEADER, [(46082.333333, "dd/mm/yy hh:mm"), 1], [at(0), 2]])
    assert times(read(data, timezone="Asia/Shanghai")) == [ms("2026-02-28T16:00"), ms("2026-03-01T00:00")]
    assert refused(data, timezone=None).code == "timezone_needed"


def test_date_and_time_of_day_can_be_two_cells():
    clocks = [time(0, 0), time(8, 30), (1, "[h]:mm")]
    reading = read(workbook(Assays=[["Date", "Time", "CaO"], *([at(0), clock, 1] for clock in clocks)]))
    assert times(reading) == [ms("2026-03-01T00:00"), ms("2026-03-01T08:30"), ms("2026-03-02T00:00")]


def test_rows_are_numbered_as_in_the_sheet():
    rows = [["Report"], [], HEADER, ["", "%"], [at(0), (0.5, "0%")], [], [at(1), "oops"]]
    reading = read(workbook(Assays=rows, start=(3, 2)))
    assert (values(reading), places(reading)) == ([50], [("malformed_value", 10, "CaO")])


def test_a_long_sheet_reads_like_a_wide_one():
    long = workbook(Assays=[["time", "analyte", "value"], [at(0), "CaO", 1.5], [at(1), "CaO", "<1"]])
    assert contents(read(long)) == contents(column(1.5, "<1"))


def test_the_sheet_with_samples_is_found_or_asked_for():
    march, april = [HEADER, [at(0), 1]], [HEADER, [at(0), 2]]
    assert read(workbook(Cover=[["Lab report"]], Empty=[], March=march)).understood["sheet"] == "March"
    both = workbook(March=march, April=april)
    assert (refused(both).code, refused(both, sheet="May").code) == ("ambiguous_sheet", "unknown_sheet")
    assert values(read(both, sheet="april")) == [2]


SHEET = "xl/worksheets/sheet1.xml"
SMALL = workbook(Assays=[HEADER, [at(0), 1]])


def with_row(row):
    return edited(SMALL, SHEET, lambda xml: xml.replace(b"</sheetData>", row + b"</sheetData>"))


@pytest.mark.parametrize("place", [b"XFD3", b"CV1048576"])
def test_a_far_away_cell_is_refused_before_the_sheet_is_laid_out(place):
    with pytest.raises(TooLarge, match="stray cells"):
        read(with_row(b'<row><c r="%s"><v>1</v></c></row>' % place))


def test_far_away_formatting_is_harmless():
    assert values(read(with_row(b'<row r="1048576"><c r="XFD1048576" s="1"/></row>'))) == [1]


def test_a_small_workbook_that_unpacks_hugely_is_refused():
    with pytest.raises(TooLarge, match="unpacked"):
        read(with_row(b" " * 50_000_000))


@pytest.mark.parametrize(("rows", "refusal"), [(1_100, "1,000,000 cells"), (4_500, "64,000,000 bytes unpacked")])
def test_a_workbook_of_too_many_values_is_refused_before_it_is_laid_out(rows, refusal, monkeypatch):
    monkeypatch.delattr(fastexcel.ExcelReader, "load_sheet")
    row = b"<row>%b</row>" % (b"<c><v>1</v></c>" * 1000)
    # Padded, or it would be refused for packing too well.
    padding = b"<!--%b-->" % random.Random(0).randbytes(500_000).hex().encode()
    with pytest.raises(TooLarge, match=refusal):
        read(with_row(padding + row * rows), max_values=1_000_000)


def test_a_long_text_shared_by_many_cells_is_refused():
    data = edited(
        with_row(b'<row><c t="s"><v>0</v></c></row>' * 20_000),
        "xl/sharedStrings.xml",
        lambda xml: xml.replace(b"time", b"x" * 30_000),
    )
    with pytest.raises(TooLarge, match="repeated text"):
        read(data)


@pytest.mark.parametrize(
    "data",
    [SMALL[:500], edited(SMALL, SHEET, lambda xml: xml[:-50]), edited(SMALL, "xl/workbook.xml", lambda _: b"")],
    ids=["cut off", "broken sheet", "no workbook"],
)
def test_a_damaged_workbook_is_refused(data):
    assert refused(data).code == "unknown_format"


def test_a_false_count_of_texts_is_refused_before_memory_is_reserved_for_them():
    data = edited(SMALL, "xl/sharedStrings.xml", lambda xml: xml.replace(b'uniqueCount="', b'uniqueCount="400000000'))
    with pytest.raises(TooLarge, match="shared texts"):
        read(data)
