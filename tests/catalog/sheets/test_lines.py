import tracemalloc
import zipfile

import pytest
from damage import members_of, zipped
from typed_sheets import PLAIN, told, workbook

from microfacies.catalog.sheets import lines
from microfacies.errors import MicrofaciesError


@pytest.mark.parametrize(("limit", "most"), [("ROWS", 2), ("COLUMNS", 3), ("CELLS", 9)])
def test_both_sides_of_a_limit(limit, most, read, monkeypatch):
    monkeypatch.setattr(lines, f"MAX_{limit}", most)
    assert len(read(PLAIN).specimens) == 2
    monkeypatch.setattr(lines, f"MAX_{limit}", most - 1)
    with pytest.raises(MicrofaciesError, match=f"over the limit of {most - 1} {limit.lower()}"):
        read(PLAIN)


SHEET = "xl/worksheets/sheet1.xml"


def with_xml(book, tmp_path, old, new):
    book.save(tmp_path / "edited")
    members = members_of((tmp_path / "edited").read_bytes())
    assert old in members[SHEET]
    return zipped(members | {SHEET: members[SHEET].replace(old, new)}, zipfile.ZIP_DEFLATED)


def test_a_workbook_reads_as_it_is_shown_whatever_its_name(read):
    book = workbook(
        ["path", "specimen", "label", "Note"],
        [7, 7, 0.1234, 0.1 + 0.2],
        [3012.5, 8, 0.07, 1.256],
        A3="0.00", B2="000", B3='"TS-"000', C2="0%", C3="0.0%", D3="0.0",
    )  # fmt: skip
    assert told(read(book, "labels")) == [
        ("007", "12.34%", {"Note": "0.3"}, None),
        ("TS-008", "7%", {"Note": "1.256"}, None),
    ]


def test_hidden_rows_are_read_with_a_note(read):
    book = workbook(["path", "label"], [7, "A"], [3012.5, "B"])
    book.active.row_dimensions[3].hidden = True
    catalog = read(book, "labels.xlsx")
    assert len(catalog.specimens) == 2
    assert catalog.notes[0].startswith("labels.xlsx, row 3: hidden, but read.")


def test_a_formula_gives_its_saved_value_or_is_named(read, tmp_path):
    book = workbook(["path", "label"], [7, "=1+1"])
    with pytest.raises(
        MicrofaciesError, match='row 2: the formula under "label" was saved without'
    ):
        read(book, "labels.xlsx")
    assert read(book, "labels.xlsx", labelled=False).specimens[0].label is None
    saved = with_xml(book, tmp_path, b"</f><v />", b"</f><v>2</v>")
    assert read(saved, "labels.xlsx").specimens[0].label == "2"


def test_empty_ranges_cost_nothing(read, tmp_path):
    book = workbook(["path", "label"], [7, "A"], [3012.5])
    book.active["XFD100000"] = "stray"
    merged = b'</sheetData><mergeCells><mergeCell ref="B2:XFC1048575"/></mergeCells>'
    content = with_xml(book, tmp_path, b"</sheetData>", merged)
    tracemalloc.start()
    catalog = read(content, "labels.xlsx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [specimen.label for specimen in catalog.specimens] == ["A", "A"]
    assert peak < 20e6


def test_a_workbook_that_unzips_to_too_much_is_refused(read, tmp_path):
    book = workbook(["path", "label"], [7, "A"])
    content = with_xml(book, tmp_path, b"</row></sheetData>", b"<c/>" * 2_000_000)
    with pytest.raises(MicrofaciesError, match="unzipping to 200 times its size"):
        read(content, "labels.xlsx")
    size = content.index(b"PK\1\2") + 24
    with pytest.raises(MicrofaciesError, match="200 MB, once unzipped"):
        read(
            content[:size] + (3 * 10**9).to_bytes(4, "little") + content[size + 4 :], "labels.xlsx"
        )


def test_a_row_of_nothing_but_formulas_with_no_value_is_named(read):
    book = workbook(["path", "label"], [7, "A"], ["=A2", "=B2"])
    with pytest.raises(MicrofaciesError, match='row 3: the formula under "path"'):
        read(book, "labels.xlsx")


def test_rows_beyond_the_declared_range_are_read_up_to_the_last_that_can_exist(read, tmp_path):
    book = workbook(["path", "label"], [7, "A"], [3012.5, "B"])
    assert len(read(with_xml(book, tmp_path, b"A1:B3", b"A1"), "labels.xlsx").specimens) == 2
    last = with_xml(book, tmp_path, b'<row r="3"', b'<row r="1048576"')
    assert read(last, "labels.xlsx").specimens[1].row == 1048576
    with pytest.raises(MicrofaciesError, match="over the limit of 500,000 rows"):
        read(with_xml(book, tmp_path, b'<row r="3"', b'<row r="99999999999"'), "labels.xlsx")


def test_a_hidden_row_is_seen_however_its_xml_is_written(read, tmp_path):
    book = workbook(["path", "label"], [7, "A"], [3012.5, "B"])
    content = with_xml(book, tmp_path, b'<row r="3"', b"<row hidden = 'true' r='3'")
    members = members_of(content)
    wide = zipped(members | {SHEET: members[SHEET].decode().encode("utf-16")})
    for each in (content, wide):
        assert read(each, "labels.xlsx").notes[0].startswith("labels.xlsx, row 3: hidden")
