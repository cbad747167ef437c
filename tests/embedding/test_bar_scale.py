import csv
from dataclasses import replace

import openpyxl
import pytest
from drawn_overlays import ScaleBar, rock
from PIL import Image

import microfacies
from microfacies.errors import MicrofaciesError
from microfacies.views.fields.scale_bar import read_bar

BOXED = ScaleBar("black", "white", length=100 / 512)
#: "1 mm", as version 1 of the table holds it.
STORED = (
    "v1-pdnogypamgqbamds6oj2vbmnr6fwippmrtgbapom7rwhzpgmecgmzrab4b5dqgby7a4bsodysgmyj5bqieytfe4qd"
    "y4emyuoca6uiaqauxyajwi"
)


def write(folder, texts, seed=3):
    """A field for each name, with a bar of 100 pixels where it has a text."""
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        bar = replace(BOXED, text=text, length=100 / rock().shape[1])
        Image.fromarray(bar.drawn_on(rock(seed=seed)) if text else rock(seed=seed)).save(
            folder / name
        )
    return folder


@pytest.fixture
def data(tmp_path):
    return write(
        tmp_path / "data", {"a.bmp": "1 mm", "b.bmp": "1 mm", "c.bmp": "0.5 mm", "d.bmp": ""}
    )


def sizes(*arguments, **options):
    return [r["pixel_size_um"] for r in microfacies.inspect(*arguments, **options).specimen_rows]


def read(table):
    return list(csv.DictReader(table.read_text().splitlines()))


def fill(table, *lengths, **extra):
    """Type `lengths` in, and save as a spreadsheet does where the comma marks decimals."""
    rows = [row | {"bar_um": um} | extra for row, um in zip(read(table), lengths, strict=True)]
    lines = (";".join(cells) for cells in (rows[0], *(row.values() for row in rows)))
    table.write_text("\r\n".join(lines), encoding="utf-16")
    return table


@pytest.fixture
def table(data, tmp_path):
    notes = microfacies.inspect(data, tmp_path / "check").run["notes"]
    assert any("fill in bar_um" in note for note in notes)
    return tmp_path / "check" / "bars.csv"


def test_inspect_lists_each_distinct_bar_once(table):
    rows = [(row["bar_um"], row["images"], row["pixels"], row["example"]) for row in read(table)]
    assert rows == [("", "2", "100", "a.bmp"), ("", "1", "100", "c.bmp")]
    assert table.with_suffix(".png").exists()


def test_the_table_serves_another_folder_and_guesses_no_new_bar(table, tmp_path):
    other = write(tmp_path / "other", {"e.jpg": "0.5 mm", "f.jpg": "2 mm", "g.jpg": "1 mm"}, 4)
    results = microfacies.inspect(other, bars=fill(table, "1000", "0,5 mm"))
    rows = [(row["pixel_size_um"], row["pixel_size_source"]) for row in results.specimen_rows]
    near = [pytest.approx(um, rel=0.01) for um in (5, 10)]
    assert rows == [(near[0], "scale bar"), (None, None), (near[1], "scale bar")]
    assert any("has no length, or two: f.jpg" in note for note in results.run["notes"])


def test_the_table_may_be_a_workbook(data, table):
    book = openpyxl.Workbook()
    book.active.append(["Bar (µm)", "Lettering"])
    book.active.append([1000, read(table)[0]["lettering"]])
    book.save(table.with_suffix(".xlsx"))
    assert sizes(data, bars=table.with_suffix(".xlsx")) == [10, 10, None, None]


def test_a_second_inspect_keeps_what_was_typed(table, tmp_path):
    fill(table, "1 mm", "half", remark="=checked")
    microfacies.inspect(write(tmp_path / "other", {"e.bmp": "2 mm", "f.bmp": "1 mm"}), table.parent)
    rows = [(row["bar_um"], row["images"], row["remark"]) for row in read(table)]
    assert rows == [("1 mm", "1", "'=checked"), ("half", "0", "'=checked"), ("", "1", "")]


def test_inspect_does_not_replace_a_table_that_it_cannot_read(data, table):
    table.write_text("my bars,length\n1,500\n")
    with pytest.raises(MicrofaciesError, match="may hold your lengths"):
        microfacies.inspect(data, table.parent)
    assert table.read_text() == "my bars,length\n1,500\n"


@pytest.mark.parametrize(
    ("length", "extra", "message"),
    [
        ("half", {}, 'row 2: "half" is not a bar length'),
        ("1,000", {}, "decimals or thousands"),
        ("1", {"lettering": "v1-pdnj3fg"}, "row 2: the cell under .lettering. has been changed"),
        ("1", {"lettering": "v2-abc"}, "newer version"),
    ],
)
def test_a_fault_in_the_table_is_named(data, table, length, extra, message):
    with pytest.raises(MicrofaciesError, match=message):
        microfacies.inspect(data, bars=fill(table, length, "", **extra))


def test_a_table_of_version_1_still_knows_its_bar(data, tmp_path):
    (tmp_path / "old.csv").write_text(f"bar_um,lettering\n1000,{STORED}\n")
    assert sizes(data, bars=tmp_path / "old.csv") == [10, 10, None, None]


def test_one_length_is_refused_for_two_letterings(data):
    with pytest.raises(MicrofaciesError, match=r"2 like a\.bmp.*1 like c\.bmp.*--bars"):
        microfacies.inspect(data, bar_um=1000)


def test_a_pixel_size_wins_over_a_sheets_bar_which_wins_over_the_option(data, tmp_path):
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("path;bar_um;pixel_size_um\na;;\nb;7;3\nc;0,5 mm;\nd;100;\n")
    assert sizes(data, labels=sheet, bar_um="1 mm") == [10, 3, 5, None]


def test_a_field_takes_the_scale_of_its_specimens_bar_only_at_one_objective(tmp_path):
    names = {"A/10x_S.bmp": "1 mm", "A/10x_1.bmp": "", "A/4x_1.bmp": "", "B/10x_1.bmp": ""}
    data = write(tmp_path / "data" / "class", names | {"C/S.bmp": "1 mm", "C/1.bmp": ""}).parent
    results = microfacies.inspect(data, bar_um=1000, specimens="folders")
    assert results.specimen_rows[0]["pixel_size_source"] == "scale bar of another field; scale bar"
    (note,) = (note for note in results.run["notes"] if "no bar was measured" in note)
    assert all(name in note for name in ("A/4x_1", "B/10x_1", "C/1"))


def test_bars_are_measured_once_and_only_where_a_length_is_given(data, monkeypatch):
    measured = []
    monkeypatch.setattr(
        "microfacies.embedding.bar_scale.read_bar", lambda s: measured.append(s.name) or read_bar(s)
    )
    microfacies.features(data / "a.bmp")
    assert not measured
    for _ in range(2):
        microfacies.features(data / "a.bmp", bar_um=1000)
    assert measured == ["a.bmp"]


def test_train_and_predict_take_the_bars(data, table, model_path, tmp_path):
    results = microfacies.predict(model_path, data, bars=fill(table, "1000", "500"))
    assert [reading["pixel_size_um"] for reading in results.run["readings"].values()] == [10, 10, 5]
    classes = write(tmp_path / "classes", {"A/a.bmp": "1 mm", "B/b.bmp": "2 mm"})
    with pytest.raises(MicrofaciesError, match="2 letterings"):
        microfacies.train(classes, bar_um=1000)
