"""Sheets as people save them: odd rows and headers, units, workbooks, and the limits."""

import tracemalloc
import unicodedata
import zipfile

import openpyxl
import pytest
from damage import members_of, zipped
from hypothesis import given
from hypothesis import strategies as st

from microfacies.catalog.build import Layout, build_catalog
from microfacies.catalog.sheets import lines
from microfacies.catalog.sheets.columns import Columns
from microfacies.catalog.sheets.table import read_sheet
from microfacies.errors import MicrofaciesError
from microfacies.outputs.tables import write_csv

FILES = ["007.jpg", "3012.50/a.png", "poço 1/lâmina 2.png", "-x.png"]
PLAIN = "path,label,depth\n007.jpg,A,1.5\n3012.50,B,2.5\n"
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def read(tmp_path):
    for name in FILES:
        (path := tmp_path / "data" / unicodedata.normalize("NFD", name)).parent.mkdir(
            parents=True, exist_ok=True
        )
        path.touch()

    def read(content, name="labels.csv", labelled=True, **columns):
        if isinstance(content, openpyxl.Workbook):
            content.save(tmp_path / name)
        elif content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        layout = Layout("thin-section", None, Columns(**columns))
        return build_catalog(tmp_path / "data", tmp_path / name, layout, labelled)

    return read


def workbook(*rows, **formats):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in formats.items():
        book.active[cell].number_format = number_format
    return book


def with_xml(book, tmp_path, old, new):
    book.save(tmp_path / "edited")
    members = members_of((tmp_path / "edited").read_bytes())
    assert old in members[SHEET]
    return zipped(members | {SHEET: members[SHEET].replace(old, new)}, zipfile.ZIP_DEFLATED)


def told(catalog):
    return [(s.name, s.label, dict(s.facts), s.problem) for s in catalog.specimens]


SAME = {
    "a setting named like a column": "Path:,D:\\scans\nLogged by,AB\n\n" + PLAIN,
    "totals": PLAIN + "Total,2,4.0\n,,2\n",
    "footnotes": PLAIN + "* from core,see report\nLogged on 3 May by AB\n\x1a",
    "a subheading": PLAIN.replace("\n3012", "\nCore two\n3012"),
    "zeros dropped": PLAIN.replace("007.jpg", "7").replace("3012.50", '"3012,5"'),
    "kept as text": PLAIN.replace("007.jpg", "'007").replace("3012.50", '="3012.50"'),
    "padding": PLAIN.replace(",A,", ",A\0\0,").replace(",B,", ",\u00a0B\u200e,"),
    "a line break in a header": PLAIN.replace("label", '"Label\n"'),
    "an index": ",path,label,depth\n0,007.jpg,A,1.5\n1,3012.50,B,2.5\n",
    "units": PLAIN.replace("depth\n", "depth\n,,m\n"),
    "units under a path": PLAIN.replace("depth\n", "depth\n(file),(Dunham),[mMD]\n"),
    "units beside words": PLAIN.replace("depth\n", "depth\nfile name,class,ft\n"),
    "units repeated": PLAIN.replace("\n", "\n(file),,m\n"),
}


@pytest.mark.parametrize("how", SAME)
def test_these_read_alike(how, read):
    assert told(read(SAME[how])) == [
        ("007.jpg", "A", {"depth": "1.5"}, None),
        ("3012.50", "B", {"depth": "2.5"}, None),
    ]


def test_units_are_kept_and_remarks_are_noted(read):
    assert read(SAME["units under a path"]).units == {"depth": "[mMD]"}
    assert 'labels.csv, row 4: a remark, so left out ("Total").' in read(SAME["totals"]).notes


@pytest.mark.parametrize(
    "row", ["3012.500,M,", "08.jpg,M,", "plug,M,", "P-207,,", "08.jpg,A,(lost)"]
)
def test_a_mistyped_path_is_no_unit_and_no_remark(row, read):
    catalog = read(PLAIN.replace("depth\n", f"depth\n{row}\n"))
    assert "row 2: no file or folder" in catalog.specimens[0].problem


def test_accents_match_however_they_are_encoded(read):
    labels = [unicodedata.normalize(form, "Calcário") for form in ("NFD", "NFC")]
    catalog = read(f"path,label\npoço 1\\lâmina 2,{labels[0]}\n007,{labels[1]}")
    assert [(s.label, s.problem) for s in catalog.specimens] == [(labels[1], None)] * 2


def test_our_own_table_is_a_sheet(read, tmp_path):
    rows = [{"specimen": "-x.png", "predicted": "+dolomite", "note": "=A1", "depth": "-3.5"}]
    write_csv(rows, tmp_path / "specimens.csv")
    catalog = read(None, "specimens.csv", path="specimen", label="predicted")
    assert told(catalog) == [("-x.png", "+dolomite", {"note": "=A1", "depth": "-3.5"}, None)]
    assert not catalog.specimens[0].named


def test_no_carried_column_is_lost(read):
    catalog = read("path,label,Note,Note,Phi,Phi %,\n007,A,x,y,0.1,10,z", label="phi %")
    assert told(catalog)[0][1:3] == ("10", {"label": "A", "Note": "x", "Note_": "y", "Phi": "0.1"})
    assert "labels.csv, row 2: values under no header are left out." in catalog.notes


def test_a_gap_in_one_of_a_specimens_rows_yields_to_a_value(read):
    catalog = read("path,specimen,label,depth\n007,s,NaN,NA\n3012.50,s,1.5,12.5")
    assert told(catalog) == [("s", "1.5", {"depth": "12.5"}, None)]


@pytest.mark.parametrize(
    ("light", "spellings"),
    [
        (
            "plane",
            ["PPL", "pp", "P.P.L.", "Plane-polarised light", "parallel nicols", "//", "LPNA"],
        ),
        ("crossed", ["XPL", "x", "X-pol", "CPL", "XN", "cross polarized", "Crossed polars", "+"]),
        ("uv", ["UV"]),
        (None, ["", "-", "n/a"]),
    ],
)
def test_light(light, spellings, read):
    for typed in spellings:
        assert read(f"path,label,Light\n007,A,{typed}").specimens[0].sources[0].light == light


@pytest.mark.parametrize(
    ("header", "unit", "typed", "um"),
    [
        ("pixel_size_um", "", "1,25", 1.25),
        ("pixel_size_um", "(µm/px)", "1.25 µm/px", 1.25),
        ("pixel_size_um", "", "650 nm", 0.65),
        ("pixel_size_um", "", "n.d.", None),
        ("pixel_size_um", "", "-999,25", None),
        ("Voxel size (mm)", "", "0,028", 28),
        ("Pixel size", "mm", "0.028", 28),
        ("Pixel size", "", "0.028", None),
    ],
)
def test_pixel_sizes(header, unit, typed, um, read):
    catalog = read(f"path;label;{header}\n;;{unit}\n007;A;{typed}")
    assert catalog.specimens[0].sources[0].pixel_size_um == um


def test_a_named_pixel_size_column_keeps_its_unit(read):
    catalog = read("path,label,Res [mm]\n007,A,0.028", pixel_size_um="res mm")
    assert catalog.specimens[0].sources[0].pixel_size_um == 28


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,label,pixel_size_um\n,,mm\n007,A,1", 'has "mm" under it'),
        ("path,label,pixel_size_um\n007,A,3 ft", '"3 ft" is not a pixel size'),
        ("path;label;pixel_size_nm\n007;A;1,250", "decimals or thousands"),
        ('path,label\n007,"A\n3012.50,B\n', "row 2: a quote is left open"),
        ('path,label\n007,"\n3012.50,"\n-x,B', "row 2: a quote is left open"),
        ("path,label,note\n007,12,5,\n3012.50,7,", "row 2: 4 values under 3 headers"),
        (PLAIN + "path,depth,label\n-x,3.5,A", "row 4: a second header, unlike that in row 1"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "save this sheet as .xlsx or .csv, with no password"),
        (b"PK\3\4 cut short", "not a workbook that can be opened"),
    ],
)
def test_refusals_name_their_cause(content, message, read):
    with pytest.raises(MicrofaciesError, match=message):
        read(content)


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


@pytest.mark.parametrize("merged", [[], ["A1:A2", "B1:B2", "C1:D1"]])
def test_a_header_of_two_rows(merged, read):
    book = workbook(
        ["path", "label", "Depth", None, "Phi"], [None, None, "top", "base", "%"], [7, "A", 1, 2, 3]
    )
    for cells in merged:
        book.active.merge_cells(cells)
    catalog = read(book, "labels.xlsx")
    assert told(catalog) == [
        ("007.jpg", "A", {"Depth top": "1", "Depth base": "2", "Phi": "3"}, None)
    ]
    assert catalog.units == {"Phi": "%"}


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
    book.active["XFD1048576"] = "stray"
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


@pytest.mark.parametrize(("limit", "most"), [("ROWS", 2), ("COLUMNS", 3), ("CELLS", 9)])
def test_both_sides_of_a_limit(limit, most, read, monkeypatch):
    monkeypatch.setattr(lines, f"MAX_{limit}", most)
    assert len(read(PLAIN).specimens) == 2
    monkeypatch.setattr(lines, f"MAX_{limit}", most - 1)
    with pytest.raises(MicrofaciesError, match=f"over the limit of {most - 1} {limit.lower()}"):
        read(PLAIN)


@given(
    st.text("aeiouçãéñöü°µ", min_size=1, max_size=12),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(",;\t|"),
)
def test_accents_survive_any_encoding(tmp_path_factory, word, encoding, separator):
    path = tmp_path_factory.getbasetemp() / "accents.csv"
    path.write_bytes(f"path,label\r\na.jpg,x{word}x\r\n".replace(",", separator).encode(encoding))
    assert read_sheet(path, "path").rows[0].cells["label"] == f"x{word}x"
