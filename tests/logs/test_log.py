import csv
import re
from xml.etree import ElementTree

import lasio
import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner
from made_results import make_results
from PIL import Image, ImageColor
from reviewing import decide

import microfacies
from microfacies import MicrofaciesError
from microfacies.cli.commands import app
from microfacies.logs.log import build_log
from microfacies.logs.plot import draw_svg
from microfacies.results.store import store_results
from microfacies.targets.dunham import choose_colours

CLASSES = ["Mudstone", "Wackestone", "Packstone"]
KNOWN = {"well": "A-1", "depth_unit": "m"}


def plug(name, at, predicted="Mudstone", status="accepted", classes=CLASSES, **more):
    shares = {f"p_{c}": 0.8 if c == predicted else 0.1 for c in classes}
    row = {"specimen": name, "predicted": predicted, "confidence": 0.8, "status": status}
    return row | shares | ({} if at is None else {"depth": str(at)}) | more


def results_of(rows, **run):
    return make_results(rows, **{"classes": CLASSES, "recipe": {"kind": "ct"}} | run)


@pytest.fixture
def stored(tmp_path):
    def store(*rows, folder="results", **run):
        store_results(results_of(list(rows), **run), tmp_path / folder)
        return tmp_path / folder

    return store


def at_specimens(path):
    frame = lasio.read(path).df()
    return frame[frame["SPECIMENS"] > 0].fillna(-1)


def test_the_review_wins_over_the_sheet_which_wins_over_the_model(stored, tmp_path):
    folder = stored(
        plug("model", 1),
        plug("sheet", 2, label="packstone"),
        plug("agreed", 3, status="review", label="Mudstone"),
        plug("corrected", 4, label="Packstone"),
        plug("referred", 5, status="review"),
        plug("unfamiliar", 6, status="unfamiliar"),
        plug("failed", 7, None, "failed"),
        plug("blurred", 8, label="Packstone"),
        plug("strange", 9, status="unfamiliar"),
        plug("between", 10, label="W/P"),
        plug("model", 1, "Packstone", method="second"),
        unscored=[{"specimen": "rare", "label": "Boundstone", "depth": "11"}],
    )
    for specimen, label in {
        "corrected": "Wackestone",
        "blurred": None,
        "strange": "Mudstone",
    }.items():
        decide(folder, specimen, label, "Mudstone")
    frame = microfacies.export(folder, tmp_path / "log.las", **KNOWN)
    log = at_specimens(tmp_path / "log.las")
    assert log.index.tolist() == frame["depth"].tolist() == list(range(1, 12))
    codes = [1, 3, 1, 2, -1, -1, -1, -1, 1, 23, 7]
    assert log["FACIES"].tolist() == frame["code"].fillna(-1).tolist() == codes
    assert log["CONF"].tolist() == [0.8, -1, 0.8] + [-1] * 8
    assert log["REVIEWED"].tolist() == [0, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0]
    assert log["SOURCE"].tolist() == [1, 2, 2, 3, -1, -1, -1, -1, 3, 2, 2]
    assert log["P_MUDSTONE"].tolist() == [0.8] * 4 + [-1] * 5 + [0.8, -1]
    las = lasio.read(tmp_path / "log.las")
    assert (las.well.STEP.value, las.version.VERS.value, las.curves[0].unit) == (0, 2.0, "M")
    assert (las.well.STRT.value, las.well.STOP.value) == (las.index[0], las.index[-1])
    assert las.params["FACIES_23"].descr == "wackestone-packstone"


def test_plugs_at_one_depth_merge_only_where_they_agree(stored):
    rows = [plug("a", 1), plug("b", "1.0"), plug("c", 2), plug("d", 2, "Packstone")]
    folder = stored(*rows, plug("e", 3, status="review"), plug("f", 3, "Packstone"))
    with pytest.warns(UserWarning, match=r"disagree: A-1 at 2.0 m \(c; d\)\."):
        frame = microfacies.export(folder, **KNOWN)
    assert frame["code"].fillna(-1).tolist() == [1, -1, 3]
    assert frame["specimens"].tolist() == ["a; b", "c; d", "e; f"]


def test_a_decision_wins_over_an_unreviewed_answer_at_its_depth(stored):
    rows = [plug("a", 1), plug("b", 1), plug("c", 2, label="Mudstone"), plug("d", 2)]
    folder = stored(*rows, plug("e", 3), plug("f", 3))
    for specimen, label in zip("bdef", ["Packstone", "Packstone", *CLASSES[:2]], strict=True):
        decide(folder, specimen, label)
    with pytest.warns(UserWarning, match=r"disagree: A-1 at 3.0 m \(e; f\)\."):
        frame = microfacies.export(folder, **KNOWN)
    assert frame["code"].fillna(-1).tolist() == [3, 3, -1]
    assert frame["reviewed"].tolist() == [1, 1, 1]


def test_numbers_come_with_their_interval(stored, tmp_path):
    def row(name, depth, value, **more):
        bounds = {"lower": value / 2, "upper": value * 2, "status": "accepted"}
        return {"specimen": name, "depth": depth, "predicted": value} | bounds | more

    rows = [row("a", "1", 2e-5), row("b", "2", 10.0, label="0"), row("c", "3", 10.0)]
    rows += [row("d", "3", 12.0), row("e", "4", 1.0), row("f", "4", 50.0)]
    rows.append(row("g", "5", 3.0, label="<0.01"))
    target = {"name": "Perm (mD)", "task": "number", "log": True}
    with pytest.warns(UserWarning, match="e; f"):
        microfacies.export(stored(*rows, classes=[], target=target), tmp_path / "out", **KNOWN)
    log = at_specimens(tmp_path / "out" / "facies-log.las")
    assert log["PERM"].tolist() == [2e-5, 0, 11, -1, -1]
    assert log.loc[2, ["PERM_PRED", "PERM_LO", "PERM_HI"]].tolist() == [10, 5, 20]
    assert lasio.read(tmp_path / "out" / "facies-log.las").curves["PERM"].unit == "mD"


@pytest.mark.parametrize(
    ("cells", "run", "depth", "unit"),
    [
        ({"Depth (m)": "12.5"}, {}, 12.5, "m"),
        ({"depth_ft": "12.5", "Water depth": "80"}, {}, 12.5, "ft"),
        ({"MD [ft]": "12.5", "Perm (mD)": "3"}, {}, 12.5, "ft"),
        ({"depth": "12,5 m"}, {}, 12.5, "m"),
        ({"Depth (cm)": "1250"}, {}, 12.5, "m"),
        ({"depth": "12.4-12.6", "Depth unit": "feet"}, {}, 12.5, "ft"),
        ({"depth": "12.5"}, {"units": {"depth": "(ft)"}}, 12.5, "ft"),
        ({"depth": "12.5"}, {"headers": {"depth": "Z (m)"}}, 12.5, "m"),
        (
            {"depth": "12.5"},
            {"format_version": 1, "settings": {"depth_column": "z_ft"}},
            12.5,
            "ft",
        ),
    ],
)
def test_the_sheet_gives_the_well_and_the_unit(stored, cells, run, depth, unit):
    folder = stored(plug("a", None, **cells, **{"Well name": "B 2"}), **run)
    row = microfacies.export(folder).iloc[0]
    assert (row["well"], row["depth"], row["depth_unit"]) == ("B 2", depth, unit)
    assert row["base"] - row["top"] == pytest.approx({"m": 0.3, "ft": 0.984}[unit])


@pytest.mark.parametrize(("thickness", "feet"), [(2, 2), ("0.5 m", 1.64), (".5", 0.5)])
def test_thickness_is_in_the_depths_unit_unless_it_names_one(stored, thickness, feet):
    row = microfacies.export(stored(plug("a", "9 ft")), well="A", thickness=thickness).iloc[0]
    assert row["base"] - row["top"] == pytest.approx(feet)


@pytest.mark.parametrize(
    ("cells", "flags", "message"),
    [
        ({"depth": "1"}, {}, "--well NAME, and --depth-unit m or"),
        ({"depth": "1", "well": "A"}, {}, "does not name the depths' unit"),
        ({"Depth (ft)": "1"}, KNOWN, 'given as m, but the sheet gives "Depth .ft."'),
        ({"Depth (m)": "1 ft", "well": "A"}, {}, "both ft and m"),
        ({"depth": "1", "well": "B"}, KNOWN, 'given as "A-1", but the sheet names B'),
        ({"Z": "1"}, KNOWN, "no depth column.* carry Z"),
        ({"Z": "1"}, KNOWN | {"depth_column": "Y"}, 'no column "Y"'),
        ({"Core depth": "1", "Log depth": "2"}, KNOWN, "2 columns could hold the depth"),
        ({"depth": "1-9"}, KNOWN, "a: depths further apart than --thickness"),
        ({"depth": "1"}, KNOWN | {"depth_unit": "yd"}, "--depth-unit m or ft"),
        *(
            ({"depth": "1"}, KNOWN | {"thickness": t}, "another --thickness")
            for t in (0, -1, np.nan)
        ),
    ],
)
def test_nothing_is_assumed(stored, tmp_path, cells, flags, message):
    with pytest.raises(MicrofaciesError, match=message):
        microfacies.export(stored(plug("a", None, **cells)), tmp_path / "log.las", **flags)
    assert not (tmp_path / "log.las").exists()


def test_flags_name_the_columns(stored):
    folder = stored(plug("a", 1, **{"Shifted (ft)": "7", "Hole": "H"}))
    row = microfacies.export(folder, depth_column="shifted (ft)", well_column="hole").iloc[0]
    assert (row["well"], row["depth"], row["depth_unit"]) == ("H", 7, "ft")


def test_the_command_names_what_it_could_not_place(stored, tmp_path):
    depths = {"a": "1 m", "b": "", "c": "", "d": "top"}
    rows = [plug(name, depth, well="A") for name, depth in depths.items()] + [plug("e", 2)]
    folder = stored(
        *rows, sheet="plugs.csv", sheet_rows=dict(zip("abcde", range(2, 7), strict=True))
    )
    decide(folder, "removed", "Mudstone", None)
    done = CliRunner().invoke(app, ["export", str(folder), "-o", str(tmp_path / "log.las")])
    assert done.exit_code == 1
    assert "plugs.csv, rows 3, 4 (b, c): no depth." in done.output
    assert 'plugs.csv, row 5 (d): a depth that is not a number ("top").' in done.output
    assert "plugs.csv, row 6 (e): no well." in done.output
    assert re.search("not among these specimens.*: removed", done.output)
    assert at_specimens(tmp_path / "log.las").index.tolist() == [1]


def test_each_well_gets_a_file_of_its_own(stored, tmp_path):
    wells = ["15/9-1", "15_9-1", "Bay 2", "BAY  2", "bay2", "../B", "1 12", "11 2"]
    folder = stored(*(plug(f"p{at}", at, well=well) for at, well in enumerate(wells)))
    files = microfacies.export(folder, tmp_path / "out" / "log.las", depth_unit="m").attrs["files"]
    assert sorted(files) == sorted(map(str, (tmp_path / "out").iterdir()))
    counts = {lasio.read(file).well.WELL.value: len(at_specimens(file)) for file in files}
    assert {"15/9-1": 1, "Bay 2": 3, "../B": 1, "1 12": 1, "11 2": 1}.items() <= counts.items()
    assert len(counts) == 6


def test_users_text_stays_text_in_every_format(stored, tmp_path):
    classes = ["Grès: fin.\n~A", "=1+1", "$\\frac$ <b>", "鲕粒", "Gres fin A"]
    well = "Poço 1: Ø..\n~A"
    rows = [plug("#N/A\x01" * at, at, c, classes=classes) for at, c in enumerate(classes, start=1)]
    out, folder = tmp_path / "out", stored(*rows, classes=classes)
    for _ in range(2):  # An earlier log is replaced.
        frame = microfacies.export(folder, out, well=well, depth_unit="m")
    assert (out / "facies-log.las").read_bytes().isascii()
    las = lasio.read(out / "facies-log.las")
    assert las.well.WELL.value == "Poco 1; O.. ~A"
    assert [las.params[f"FACIES_{code}"].descr for code in frame["code"]] == [
        *("Gres; fin. ~A", "=1+1", "$\\frac$ <b>", "\\u9c95\\u7c92", "Gres fin A")
    ]
    log = at_specimens(out / "facies-log.las")
    assert [log[f"P_{code}"].idxmax() for code in frame["code"]] == [1, 2, 3, 4, 5]
    sheet = openpyxl.load_workbook(out / "facies-log.xlsx")["Intervals"]
    assert [(cell.value, cell.data_type) for cell in sheet["G"][1:]] == [(c, "s") for c in classes]
    with (out / "facies-log.csv").open(encoding="utf-8", newline="") as file:
        second = list(csv.DictReader(file))[1]
    assert (second["top"], second["base"], second["facies"]) == ("1.85", "2.15", "'=1+1")
    assert (out / "facies-log.pdf").read_bytes().startswith(b"%PDF")


def test_a_code_in_use_is_not_given_to_a_later_class(stored):
    first = microfacies.export(stored(plug("a", 1, label="M_1")), **KNOWN).attrs["legend"]
    rival = str(first["M_1"])
    folder = stored(plug("a", 1, label="M_1"), classes=[rival, *CLASSES])
    second = microfacies.export(folder, **KNOWN).attrs["legend"]
    assert first.items() < second.items()
    assert second[rival] not in first.values()


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("data/log.las", "inside the data folder"),
        ("data", "inside the data folder"),
        ("labels.xlsx", "is the label sheet"),
        ("results/specimens.csv", "results' own files"),
        ("wireline.las", "is not a log as microfacies wrote it"),
        ("wireline.las/log.las", "is a file"),
        ("results/results.sqlite", "cannot be written as .sqlite"),
        ("x" * 300 + ".las", "Cannot write"),
    ],
)
def test_nothing_of_the_users_is_replaced(stored, tmp_path, output, message):
    (tmp_path / "data").mkdir()
    for name in ("labels.xlsx", "wireline.las"):
        (tmp_path / name).write_text("mine")
    settings = {"labels": str(tmp_path / "labels.xlsx")}
    folder = stored(plug("a", 1), data=str(tmp_path / "data"), settings=settings)
    before = set(tmp_path.rglob("*"))
    with pytest.raises(MicrofaciesError, match=message):
        microfacies.export(folder, [tmp_path / "fine.csv", tmp_path / output], **KNOWN)
    assert set(tmp_path.rglob("*")) == before


def test_the_plot_has_each_class_at_its_depth(stored, tmp_path):
    folder = stored(plug("a", 10, "Packstone"), plug("b", 13), plug("c", 12, status="review"))
    microfacies.export(folder, tmp_path / "log.png", **KNOWN)
    facies_track = np.asarray(Image.open(tmp_path / "log.png").convert("RGB"))[:2050, 270]
    upper, lower = (
        np.flatnonzero(
            (facies_track == ImageColor.getrgb(choose_colours(CLASSES)[name])).all(axis=1)
        )
        for name in ("Packstone", "Mudstone")
    )
    assert len(upper) / (lower.mean() - upper.mean()) == pytest.approx(0.3 / 3, rel=0.05)
    assert len(lower) == pytest.approx(len(upper), abs=2)


def test_the_reports_plot_says_what_is_unknown():
    log = build_log(results_of([plug("<script>$x$", 1)]), None, {}, deliver=False)
    texts = {node.text for node in ElementTree.fromstring(draw_svg(log, log.wells[0])).iter()}
    assert {"Well unknown", "unknown)", "<script>$x$"} <= texts


def test_arab_d_goes_from_its_workbook_to_a_log(real_data, tmp_path):
    book = real_data / "arab-d" / "CO3_TS_Image.xlsx"
    options = {"labels": book, "path_column": "TS_Path", "target": "PRT"}
    microfacies.evaluate(book.parent, tmp_path / "results", **options)
    microfacies.export(tmp_path / "results", tmp_path / "log.las", well="Arab D", depth_unit="ft")
    header, *rows = openpyxl.load_workbook(book, data_only=True).active.values
    truth = {row[header.index("Depth")]: str(row[header.index("PRT")]) for row in rows}
    las = lasio.read(tmp_path / "log.las")
    codes = at_specimens(tmp_path / "log.las")["FACIES"]
    assert {at: las.params[f"FACIES_{code:.0f}"].descr for at, code in codes.items()} == truth
    assert las.well.STEP.value == 0
