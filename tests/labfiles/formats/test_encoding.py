import pytest

from app.labfiles import Expected
from tests.labfiles.helpers import (
    A,
    contents,
    hourly,
    ms,
    read,
    refused,
    values,
)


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


UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
NAMES = {
    "cp1252": "Glühverlust",
    "cp1251": "Влажность",
    "cp1250": "Wilgotność",
    "gb18030": "氧化钙",
    "big5": "氧化鈣",
    "cp932": "強熱減量",
} | dict.fromkeys(UNICODE, "Glühverlust 水分")
SIZES = [1, 40, 5000]  # rows: less than one of the library's samples, a few of them, and more than it looks at


def rows(count, cells):
    return "".join(f"{ms(A) + 60_000 * minute},{cells}\n" for minute in range(1, count + 1))


@pytest.mark.parametrize("count", SIZES)
@pytest.mark.parametrize(("encoding", "name"), NAMES.items())
def test_a_declared_name_settles_the_encoding_wherever_it_stands(encoding, name, count):
    expected = [Expected("CaO"), Expected(name)]
    in_header = f"time,CaO,{name}\n{rows(count, '11.2,1.5')}"
    far_down = f"time,analyte,value\n{rows(count, 'CaO,11.2')}{ms(A)},{name},1.5\n"
    assert values(read(in_header.encode(encoding), expected), name) == [1.5] * count
    assert values(read(far_down.encode(encoding), expected), name) == [1.5]


@pytest.mark.parametrize("count", SIZES)
@pytest.mark.parametrize("encoding", UNICODE)
def test_unicode_needs_no_declared_name(encoding, count):
    text = f"time,analyte,value\n{rows(count, 'CaO,11.2')}{ms(A)},Glühverlust,1.5\n"
    assert list(read(text.encode(encoding), None).series) == ["CaO", "Glühverlust"]


@pytest.mark.parametrize("count", SIZES)
@pytest.mark.parametrize(
    ("encoding", "word", "quality"),
    [("cp1252", "Ungültig", "bad"), ("gb18030", "无效", "bad"), ("gb18030", "可疑", "uncertain")],
)
def test_a_lone_status_far_down_is_not_garbled_into_good(encoding, word, quality, count):
    text = f"time,CaO,Status\n{rows(count, '11.2,ok')}{ms(A)},99,{word}\n"
    assert contents(read(text.encode(encoding)))["CaO"][0] == (ms(A), 99, None, quality)


@pytest.mark.parametrize("start", ["", "# charset=windows-1252\n"])
@pytest.mark.parametrize("name", ["LOI", "Größe", "Al2O3 µ≤Ω水Ж"])
def test_utf_8_is_never_taken_for_a_code_page(start, name):
    reading = read(start + hourly(1, header=f"time,{name}"), [Expected(name)])
    assert (reading.understood["encoding"], values(reading, name)) == ("utf_8", [1])


def test_a_named_encoding_is_checked_even_if_it_is_utf_8():
    assert refused(hourly(1, header="time,Größe").encode("cp1252"), None, encoding="utf_8").code == "wrong_encoding"


@pytest.mark.parametrize("count", SIZES)
@pytest.mark.parametrize(("encoding", "name"), [("cp1251", "Зола"), ("cp1251", "Влажность"), ("cp1252", "Año")])
@pytest.mark.parametrize("remark", ["", "routine sample taken at the north side of the kiln"])
def test_a_plausible_wrong_reading_does_not_hide_the_one_with_the_name(encoding, name, remark, count):
    text = f"time,{name},remark\n{rows(count, f'1.5,{remark}')}"
    assert values(read(text.encode(encoding), [Expected(name)]), name) == [1.5] * count


@pytest.mark.parametrize("remark", ["Al₂O₃", "±.5°"])
def test_utf_8_that_is_full_of_symbols_is_still_utf_8(remark):
    reading = read(hourly(*[f"1{f',{remark}' * 60}"] * 5, header="time,CaO" + ",Remark" * 60))
    assert reading.understood["encoding"] == "utf_8"
