import pytest

from app.labfiles.formats import delimited
from tests.labfiles.helpers import CLEAN, hourly, places, read, values


@pytest.mark.parametrize("remark", ["dry", '6" line'], ids=["plain", "stray quote"])
def test_a_row_with_too_many_cells_is_rejected(remark):
    reading = read(hourly(f"{remark},11.2,27.1", "dry,11,4,26.9", header="time,Remark,CaO,Al2O3"))
    assert (values(reading), places(reading)) == ([11.2], [("malformed_row", 3, None)])


def test_a_last_row_that_was_cut_off_is_rejected():
    reading = read(CLEAN.removesuffix(".4,26.9\n"))
    assert (values(reading), places(reading)) == ([11.2], [("malformed_row", 3, None)])


def test_row_numbers_count_every_line_across_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 100)
    rows = ["1,"] * 12 + ["x,\n"] + ['2,"two\nlines"', "y,"]
    reading = read("Title\n\n" + hourly(*rows, header="time,CaO,Remark"))
    assert places(reading) == [("malformed_value", 16, "CaO"), ("malformed_value", 20, "CaO")]
    assert values(reading) == [1] * 12 + [2]
