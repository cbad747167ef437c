"""One results folder, as `predict`, `review`, `train` and `export` use it in turn."""

import csv
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from reviewing import decide, decisions_in, session_of

import microfacies
from microfacies import MicrofaciesError
from microfacies.api import delivery
from microfacies.catalog.build import Layout, build_catalog
from microfacies.catalog.sheets.columns import Columns
from microfacies.cli.commands import app
from microfacies.outputs.report import cards, depth_logs
from microfacies.results.rows import Rows
from microfacies.review import payloads
from microfacies.review.editing import make_class_change
from microfacies.review.labelling import Assignment
from microfacies.runtime.resources import open_runtime
from microfacies.targets.task import choose_task


@pytest.fixture(autouse=True)
def wells(sections, tmp_path, monkeypatch):
    """The folders A and B, each with its own 0.jpg to 5.jpg."""
    monkeypatch.chdir(tmp_path)
    for at, path in enumerate(sorted(sections.glob("*/*/field-1.jpg"))):
        Path("AB"[at % 2]).mkdir(exist_ok=True)
        shutil.copy(path, f"{'AB'[at % 2]}/{at // 2}.jpg")


@pytest.fixture
def predict(model_path):
    def predict(data="A", output="r", report=False, **options):
        return microfacies.predict(model_path, data, output, report=report, **options)

    return predict


def sheet(header, row, units=None):
    lines = [f"path,{header}", *[units] * bool(units), *(f"{n}.jpg,{row(n)}" for n in range(6))]
    Path("s.csv").write_text("\n".join(lines))
    return Path("s.csv").resolve()


def with_depths():
    return sheet("Well name,Depth (m)", lambda n: f"W{n // 2},{1000 + n}")


def label(specimen, name, folder="r"):
    decide(folder, specimen, name)


def report_of(results):
    with open_runtime(1, None) as runtime:
        delivery.publish(results, Path("r"), (), None, True, runtime)
    return Path("r/report.html").read_text(encoding="utf-8")


def test_decisions_follow_their_data_and_land_on_no_other(predict):
    predict("B")
    predict("A")
    label("1.jpg", "Rudstone")
    before = Path("r/results.sqlite").read_bytes()
    with pytest.raises(MicrofaciesError, match="labels of other data"):
        predict("B")
    with pytest.raises(MicrofaciesError, match="labels of other data"):
        microfacies.evaluate("B", "r")
    Path("A").rename("moved")
    for other in ("B", shutil.copytree("B", "A")):
        with pytest.raises(MicrofaciesError, match="labels of other data"):
            predict(other)
    assert Path("r/results.sqlite").read_bytes() == before
    shutil.copy("B/0.jpg", "moved/new.jpg")
    assert len(predict("moved").specimen_rows) == 7
    shutil.copy("B/1.jpg", "moved/2.jpg")
    predict("moved")
    assert decisions_in(Path("r"))["1.jpg"].label == "Rudstone"


def test_a_number_ignores_class_decisions_and_does_not_offer_review(predict, monkeypatch):
    results = predict(labels=with_depths())
    label("1.jpg", "3")
    assert "Reviewed:" in report_of(results)
    numbers = sheet("label", lambda n: n + 0.25)
    model = microfacies.train("A", labels=numbers, folds=2)
    monkeypatch.setattr(cards, "MOST_CARDS", 5)
    microfacies.predict(model, "A", "r", labels=with_depths())
    text = Path("r/report.html").read_text(encoding="utf-8")
    assert 'id="left-out"' in text
    assert "microfacies review" not in text
    assert "Reviewed:" not in text
    assert not microfacies.export("r")["reviewed"].any()
    predict()
    assert decisions_in(Path("r"))["1.jpg"].label == "3"


@pytest.mark.parametrize("name", ["log.csv", "log.xlsx", "log_W0.las"])
def test_a_log_is_replaced_until_it_is_edited(predict, name, monkeypatch):
    output = name.replace("_W0", "")
    for folder in ("other", "r"):
        predict(output=folder, labels=with_depths())
        microfacies.export(folder, output)
    monkeypatch.setenv("MICROFACIES_CACHE", str(Path("empty").resolve()))
    microfacies.export("r", output)
    Path(name).write_bytes(edited := Path(name).read_bytes() + b"mine\n")
    with pytest.raises(MicrofaciesError, match="has been edited"):
        microfacies.export("r", output)
    assert Path(name).read_bytes() == edited


def test_an_edited_report_is_kept_and_a_moved_one_is_not(predict):
    predict(output="first", report=True)
    Path("first").rename("r")
    predict(report=True)
    Path("r/report.html").write_bytes(edited := Path("r/report.html").read_bytes() + b"mine")
    predict(report=True)
    assert {path.name for path in Path("r").glob("*.html")} == {"report.html", "report-2.html"}
    assert Path("r/report.html").read_bytes() == edited


def test_the_label_sheet_keeps_light_units_and_folds(predict):
    def row(n):
        return f"s{n // 2},{['PPL', 'XPL'][n % 2]},{n // 2},{'aab'[n // 2]},f{n // 2}"

    predict(labels=sheet("specimen,light,Core depth,label,fold", row, ",,,ft,,"))
    session_of(Path("r")).write_sheet(Path("back.csv"))
    found = build_catalog("A", "back.csv", Layout("thin-section"), True).specimens
    assert [source.light for s in found for source in s.sources] == ["plane", "crossed"] * 3
    assert [(s.fold, s.facts["Core depth (ft)"]) for s in found] == [
        (f"f{n}", str(n)) for n in range(3)
    ]


def test_labelling_keeps_its_sheet_and_flags_but_not_the_cluster(monkeypatch):
    asked = []

    def here(jobs, progress, cluster):
        asked.append(cluster)
        return open_runtime(jobs, progress)

    monkeypatch.setattr("microfacies.api.inputs.open_runtime", here)
    labels = with_depths()
    session_of(Path("A"), Path("r"), labels, pixel_size_um=2, cluster="ours")
    session = session_of(Path("A"), Path("r"), kind="thin-section")
    kept = Assignment.read(Path("r"))
    assert (kept.labels, kept.options) == (
        str(labels),
        {"pixel_size_um": 2, "kind": "thin-section"},
    )
    assert payloads.describe_collection(session)["wells"] == ["W0", "W1", "W2"]
    CliRunner().invoke(app, ["features", "A/0.jpg", "-o", "f.csv", "--cluster", "theirs"])
    assert asked == ["ours", None, "theirs"]


def test_a_class_means_to_train_what_it_meant_on_the_page(predict):
    predict(labels=sheet("Porosity", lambda n: n + 0.25))
    session = session_of(Path("r"))
    for name in ("NULL", "nan", "#REF!", "N/A", "-999"):
        with pytest.raises(MicrofaciesError, match="as blank"):
            make_class_change(session, [name], None, None)
    session.record("Ana", lambda: make_class_change(session, ["NA", "1.1", "1.2"], None, None))
    for n in range(6):
        label(f"{n}.jpg", f"1.{1 + n % 2}")
    session.write_sheet(Path("back.csv"))
    for target, task in {None: "classes", "Porosity": "number"}.items():
        layout = Layout("thin-section", columns=Columns(label=target))
        assert (
            choose_task(build_catalog("A", "back.csv", layout, True).specimens, None, False) == task
        )


def test_a_well_and_a_depth_are_known_by_their_usual_headers(predict, monkeypatch):
    monkeypatch.setattr(depth_logs, "_MOST_WELLS", 1)
    predict(labels=with_depths(), report=True)
    text = Path("r/report.html").read_text(encoding="utf-8")
    assert "W1, Depth (m) 1002" in text
    assert "2 more wells" in text
    with Path("r/specimens.csv").open(encoding="utf-8") as file:
        assert next(csv.reader(file))[-2:] == ["Well name", "Depth (m)"]
    session = session_of(Path("r"))
    assert session.cards[0].facts == {"Well name": "W0", "Depth (m)": "1000"}
    assert payloads.describe_collection(session)["wells"] == ["W0", "W1", "W2"]
    layout = Layout("thin-section", columns=Columns(group_by="well"))
    assert build_catalog("A", "s.csv", layout, False).specimens[2].group == "W1"


def test_a_well_name_that_gives_the_class_away_is_noticed(sections):
    rows = [
        f"{p.parent.name}/{p.name},{p.parent.name},W-{p.parent.name}" for p in sections.glob("*/*")
    ]
    Path("s.csv").write_text("\n".join(["path,label,Well name", *sorted(rows)]))
    checks = microfacies.train(sections, labels="s.csv", folds=2).run["checks"]
    assert "well" in [each["fact"] for each in checks["shortcuts"]]


def test_results_beside_their_one_file_take_a_log(predict):
    Path("s.csv").write_text("path,well,Depth (m)\n1.jpg,A,5")
    predict("A/1.jpg", "A/r", labels="s.csv")
    microfacies.export("A/r", "A/r/log.las")
    with pytest.raises(MicrofaciesError, match="inside the data folder"):
        microfacies.export("A/r", "A/log.las")


def test_the_page_and_the_report_doubt_alike(predict):
    results = predict()
    answers = [
        ("accepted", 0.8, "W/P"),
        ("unfamiliar", 0.9, None),
        ("review", 0.6, None),
        ("accepted", 0.99, "Mudstone"),
        ("review", 0.4, None),
        ("accepted", 0.7, None),
    ]
    same = {"predicted": "Wackestone", "mixed": None}
    results.specimen_rows = Rows(
        row | same | {"status": status, "confidence": sure, "label": given}
        for row, (status, sure, given) in zip(results.specimen_rows, answers, strict=True)
    )
    articles = report_of(results).split("<article")[1:]
    advice = session_of(Path("r")).advice
    assert advice.order == [4, 2, 1, 3, 5, 0]
    assert all(f">{n}.jpg<" in text for n, text in zip(advice.order, articles, strict=True))
    assert [n for n, guess in enumerate(advice.guesses) if guess["disagrees"]] == [3]
