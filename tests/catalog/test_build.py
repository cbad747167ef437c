import openpyxl
import pytest

from microfacies.catalog.build import Layout, build_catalog
from microfacies.catalog.sheets.columns import Columns
from microfacies.errors import MicrofaciesError

FILES = ["a/007_1.jpg", "a/007_2.JPG", "b/lâmina 2.png", "b/s3/x.tif", "b/s3/y.tif"]
ROWS = [
    ["path", "specimen", "label", "pixel_size_um", "Porosity"],
    ["a/007_1.jpg", "007", "NA", "1.5", "12.5"],
    ["a/007_2.JPG", "007", "NA", "1.5", "12.5"],
    ["b/lâmina 2.png", "s2", "Calcário", "2", "3.25"],
    ["b/s3", "s3", "Calcário", "2", "7"],
]
EXPECTED = [
    ("007", "NA", FILES[:2], 1.5, {"Porosity": "12.5"}),
    ("s2", "Calcário", FILES[2:3], 2.0, {"Porosity": "3.25"}),
    ("s3", "Calcário", FILES[3:], 2.0, {"Porosity": "7"}),
]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)


@pytest.fixture
def data(tmp_path):
    for name in [*FILES, "a/._007_1.jpg", "a/Thumbs.db", "a/notes.txt"]:
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).touch()
    return tmp_path / "data"


def read(data, sheet=None, labelled=True, specimens=None, **columns):
    if isinstance(sheet, str | bytes):
        content, sheet = sheet, data.parent / "labels.csv"
        sheet.write_bytes(content.encode() if isinstance(content, str) else content)
    layout = Layout("thin-section", specimens, Columns(**columns))
    return build_catalog(data, sheet, layout, labelled)


def described(catalog):
    return [
        (s.name, s.label, [f.name for f in s.sources], s.sources[0].pixel_size_um, s.facts)
        for s in catalog.specimens
    ]


def test_class_folders_hold_images_or_specimen_folders(data):
    catalog = read(data)
    assert [(s.name, s.label, len(s.sources), s.named) for s in catalog.specimens] == [
        ("a/007_1.jpg", "a", 1, False),
        ("a/007_2.JPG", "a", 1, False),
        ("b/lâmina 2.png", "b", 1, False),
        ("b/s3", "b", 2, True),
    ]
    assert [name for name, _ in catalog.skipped] == ["a/notes.txt"]


def test_without_labels_each_file_stands_alone_unless_folders_are_pooled(data):
    assert [s.name for s in read(data, labelled=False).specimens] == FILES
    pooled = read(data, labelled=False, specimens="folders").specimens
    assert [(s.name, s.label) for s in pooled] == [("a", None), ("b", None), ("b/s3", None)]


def test_a_link_to_a_folder_above_is_not_followed(data):
    (data / "a" / "up").symlink_to(data)
    assert [s.name for s in read(data, labelled=False).specimens] == FILES


EUROPEAN = CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25")
SAVED = {
    "clean": CLEAN,
    "excel utf-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "excel ansi": CLEAN.encode("cp1252"),
    "excel unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": EUROPEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "title": "Well 7, core 2\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "units row": CLEAN.replace("Porosity\n", "Porosity\n,,,µm,%\n"),
    "header case": CLEAN.replace(
        "path,specimen,label,pixel_size_um", "PATH, Specimen ,Label,Pixel size (µm)"
    ),
    "backslashes": CLEAN.replace("/", "\\"),
    "no extensions": CLEAN.replace(".jpg", "").replace(".JPG", "").replace(".png", ""),
    "no folders": CLEAN.replace("a/", "").replace("b/", ""),
    "path case": CLEAN.replace(".JPG", ".jpg"),
    "another computer": CLEAN.replace("\na/", "\nC:\\Users\\lab\\data\\a\\"),
    "label case": CLEAN.replace("s3,Calcário", "s3,calcário "),
    "label on the first row only": CLEAN.replace("JPG,007,NA", "JPG,007,"),
    "header repeated": CLEAN + CLEAN,
}


@pytest.mark.parametrize("how", SAVED)
def test_a_sheet_reads_the_same_however_it_was_saved(how, data):
    assert described(read(data, SAVED[how])) == EXPECTED


def test_a_workbook_with_a_cover_numbers_and_merged_cells(data):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Core report"])
    table = workbook.create_sheet()
    for row in [ROWS[0], *([*row[:3], *map(float, row[3:])] for row in ROWS[1:])]:
        table.append(row)
    table.merge_cells("B2:B3")
    workbook.save(path := data.parent / "labels.xlsx")
    assert described(read(data, path)) == EXPECTED


@pytest.mark.parametrize(
    ("typed", "read_as"),
    [
        ("3.012,45", "3012.45"),
        ("3\u00a0012,45", "3012.45"),
        ("3,012.45", "3012.45"),
        ("0,125", "0.125"),
        ("3,012", "3,012"),
    ],
)
def test_numbers_get_a_decimal_point_unless_they_are_ambiguous(typed, read_as, data):
    assert read(data, f"path;label;depth\nb;x;{typed}").specimens[0].facts == {"depth": read_as}


def test_flags_map_other_column_names(data):
    sheet = CLEAN.replace("path,specimen,label", "File,Plug,Facies")
    assert described(read(data, sheet, path="file", specimen="Plug", label="Facies")) == EXPECTED


def test_a_row_with_no_file_fails_its_specimen_and_names_the_nearest(data):
    problems = [s.problem for s in read(data, CLEAN.replace("007_2", "07_2")).specimens]
    assert problems == [
        'labels.csv, row 3: no file or folder "a/07_2.JPG" under data/. '
        'The nearest name is "a/007_2.JPG".',
        None,
        None,
    ]


def test_a_path_is_never_matched_to_a_namesake(data):
    (data / "a" / "x.tif").touch()
    ambiguous, elsewhere, _ = read(data, "path,label\nx.tif,a\na/y.tif,a\nb/s3,b").specimens
    assert "could be any of a/x.tif, b/s3/x.tif" in ambiguous.problem
    assert "no file or folder" in elsewhere.problem


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (CLEAN.replace("JPG,007,NA", "JPG,007,B"), r'rows 2, 3: specimen "007" has 2 .*\(NA, B\)'),
        (CLEAN.replace("JPG,007", "JPG,"), "row 3: no specimen name"),
        (CLEAN.replace("label", "facies"), 'no column "label".*facies.*--target'),
        (CLEAN.replace("path", "file"), 'no column "path".*file, specimen.*--path-column'),
        (CLEAN.replace("Porosity", "Label"), '2 columns named "label"'),
        (CLEAN.replace(",2,3.25", ",fine,3.25"), 'row 4: "fine" is not a pixel size'),
        (CLEAN.replace("3.25", "3,25"), "row 4: 6 values under 5 headers"),
        (CLEAN.replace(",s2,", ',"s2,'), "row 4: a quote is left open"),
        ("path,label\nnone.jpg,a", "No row of labels.csv names a file"),
        (CLEAN + "b/s3/x.tif,s4,NA,2,7", "rows 5, 6: b/s3/x.tif is in two specimens"),
        ("path,label\nD:/lab/c/007_1.jpg,a", "no file or folder"),
        ("", "It is empty"),
    ],
)
def test_a_sheet_that_cannot_be_trusted_is_refused(sheet, message, data):
    with pytest.raises(MicrofaciesError, match=message):
        read(data, sheet)


def test_group_by_needs_a_sheet_and_a_value_on_every_row(data):
    with pytest.raises(MicrofaciesError, match="Give the sheet with --labels"):
        read(data, group_by="well")
    with pytest.raises(MicrofaciesError, match='row 3: no value under "Well"'):
        read(data, "path,label,Well\na,x,W1\nb,y,", group_by="well")


@pytest.mark.parametrize(
    ("target", "label", "facts"),
    [
        (("porosity", True), "12.5", {"label": "NA"}),
        (("Facies", False), "NA", {"Porosity": "12.5"}),
        (("Permeability", True), None, {"Porosity": "12.5", "label": "NA"}),
    ],
)
def test_a_models_labels_are_in_the_column_that_it_learnt_from(target, label, facts, data):
    (sheet := data.parent / "labels.csv").write_bytes(CLEAN.encode())
    first = build_catalog(data, sheet, Layout(model_target=target), False).specimens[0]
    assert (first.label, first.facts) == (label, facts)
