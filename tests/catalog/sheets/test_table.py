import unicodedata

import pytest
from typed_sheets import PLAIN, SAME, told, workbook

from microfacies.errors import MicrofaciesError
from microfacies.outputs.tables import write_csv


@pytest.mark.parametrize("how", SAME)
def test_these_read_alike(how, read):
    assert told(read(SAME[how])) == [
        ("007.jpg", "A", {"depth": "1.5"}, None),
        ("3012.50", "B", {"depth": "2.5"}, None),
    ]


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
