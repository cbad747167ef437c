"""The columns of results, and how results show themselves."""

import numpy as np
import pytest
from made_results import make_results
from matplotlib.figure import Figure
from reviewing import decide, session_of
from stored_rock import write_checks

import microfacies
from microfacies.results.answers import apply_review
from microfacies.results.store import store_results
from microfacies.targets.rule import Rule


@pytest.fixture(scope="module")
def checks(tmp_path_factory):
    """Ten pictures, and a sheet in which one has no fold and one a class of its own."""
    data = tmp_path_factory.mktemp("results") / "checks"
    sheet = write_checks(data)
    labels = [*["fine", "coarse"] * 4, "fine", "rare"]
    folds = [*"11221122", "", "1"]
    rows = [f"{n}.bmp,{labels[n]},{folds[n]},{n},lab {n}" for n in range(10)]
    sheet.write_text("\n".join(["path,label,fold,Depth (m),lead", *rows]))
    return data, sheet


@pytest.fixture(scope="module")
def scores(checks):
    return microfacies.evaluate(checks[0], labels=checks[1])


def test_one_edit_adds_a_column_that_nothing_takes_for_the_sheets(checks, tmp_path, monkeypatch):
    usual = Rule.decide
    monkeypatch.setattr(Rule, "decide", lambda *given: usual(*given) | {"lead": 0.5, "top": 1})
    microfacies.evaluate(checks[0], tmp_path, labels=checks[1], report=False)
    first = microfacies.load_results(tmp_path).specimen_rows[0]
    assert (first["lead"], first["top"], first["sheet_lead"]) == (0.5, 1, "lab 0")
    assert ",lead,top," in (tmp_path / "specimens.csv").read_text()
    assert list(session_of(tmp_path).cards[0].facts) == ["Depth (m)", "sheet_lead"]
    with pytest.raises(microfacies.MicrofaciesError, match=r"carry Depth \(m\), lead\."):
        microfacies.export(tmp_path, depth_column="top")


def test_a_specimen_in_no_fold_is_told_why(scores):
    assert scores.run["left_out"] == {
        "8.bmp": "the sheet gives it no fold",
        "9.bmp": 'its class, "rare", is too small to score',
    }


def test_files_that_the_sheet_leaves_out_have_a_coded_note(checks, tmp_path):
    (sheet := tmp_path / "one.csv").write_text("path\n0.bmp\n")
    run = microfacies.inspect(checks[0], labels=sheet).run
    assert run["notes"][run["note_codes"].index("not-in-sheet")].startswith("Not in one.csv")


def test_a_score_is_shown_and_plotted(scores):
    assert "on 8 unseen specimens" in scores._repr_html_()
    ax = scores.plot(Figure().add_subplot())
    confusion = np.array(scores.run["metrics"]["texture"]["specimens"]["confusion"])
    assert [int(text.get_text()) for text in ax.texts] == confusion[confusion > 0].tolist()


def test_answers_are_counted_by_class_and_source_and_stay_text(tmp_path):
    statuses = ["accepted", "accepted", "review", "review", "unfamiliar"]
    rows = [{"specimen": str(n), "predicted": "<b>", "status": s} for n, s in enumerate(statuses)]
    store_results(make_results(rows, classes=["<b>", r"$\b$"]), tmp_path)
    decide(tmp_path, "2", r"$\b$")
    results = microfacies.load_results(tmp_path)
    assert r"&lt;b&gt; (2), $\b$ (1)" in results._repr_html_()
    ax = results.plot(Figure().add_subplot())
    ax.figure.draw_without_rendering()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["<b>", r"$\b$", "No answer"]
    assert {bars.get_label(): bars.datavalues.tolist() for bars in ax.containers} == {
        "reviewed": [0, 1, 0],
        "accepted": [2, 0, 0],
        "to review": [1, 0, 0],
        "unfamiliar": [0, 0, 1],
    }


def test_estimates_are_plotted_in_order_on_the_scale_of_their_fit():
    estimates = [(90.0, "accepted"), (2.0, "review"), (7.0, "unfamiliar"), (30.0, "accepted")]
    rows = [{"predicted": v, "lower": v / 2, "upper": 2 * v, "status": s} for v, s in estimates]
    results = make_results(rows, target={"name": "k", "task": "number", "log": True})
    ax = results.plot(Figure().add_subplot())
    points = {dots.get_label(): dots.get_offsets().tolist() for dots in ax.collections[1::2]}
    assert points == {"accepted": [[2, 30], [3, 90]], "to review": [[1, 2]]}
    assert ax.get_yscale() == "log"


def test_an_inspection_has_nothing_to_plot():
    with pytest.raises(microfacies.MicrofaciesError, match="no answers to plot"):
        apply_review(make_results([], command="inspect")).plot()
