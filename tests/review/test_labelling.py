"""Labelling from nothing, through to the saved model and its log."""

import csv
import signal
import time

import pytest
from reviewing import Tab, command, serving, session_of
from stored_rock import write_checks

import microfacies
from microfacies.review import labelling

OWN = ["Mud-wackestone", "Pack-grainstone"]


@pytest.fixture
def arguments(tmp_path):
    return tmp_path / "checks", tmp_path / "labelling", write_checks(tmp_path / "checks")


def label(tab, names):
    tab.change("classes", add=names).raise_for_status()
    for at, name in enumerate(names):
        tab.decide(name, *range(at, 8, len(names))).raise_for_status()


def settle(tab):
    deadline = time.monotonic() + 60
    while (news := tab.news())["busy"] or news["saving"]:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return news


def save(tab):
    tab.change("save").raise_for_status()
    return settle(tab)


def test_ctrl_c_during_a_save_waits_for_the_model_its_answers_and_its_report(arguments):
    data, folder, sheet = arguments
    with command(data, "-o", folder, "--labels", sheet) as (run, address):
        label(tab := Tab(address), ["fine", "coarse"])
        assert tab.change("save").json()["saving"]
        run.send_signal(signal.SIGINT)
        said = run.communicate(timeout=120)[0]
    assert run.returncode == 0
    assert said.index("Finishing the model's save") < said.index("is saved as")
    assert microfacies.load_model(folder / "review.model").classes == ("coarse", "fine")
    assert "0.bmp" in (folder / "report.html").read_text(encoding="utf-8")
    with (folder / "specimens.csv").open(encoding="utf-8") as file:
        assert [row["answer"] for row in csv.DictReader(file)][:8] == ["fine", "coarse"] * 4


def test_her_own_classes_are_fitted_and_the_page_shows_the_saved_answers(arguments):
    data, folder, _ = arguments
    with serving(session_of(*arguments)) as address:
        label(tab := Tab(address), [*OWN, "Mudstone", "Grainstone"])
        guesses = settle(tab)["advice"]["guesses"]
        assert {guess["status"] for guess in guesses} == {"provisional"}
        assert {guess["predicted"] for guess in guesses} & set(OWN)
        news = save(tab)
        model = microfacies.load_model(folder / "review.model")
        assert set(model.classes) == {*OWN, "Mudstone", "Grainstone"}
        assert news["saved"]["warnings"] == model.run["notes"][1:] != []
        assert model.run["note_codes"][0] == "not-in-sheet"
        saved = microfacies.load_results(folder).specimen_rows
        shown = [(guess["predicted"], guess["status"]) for guess in news["advice"]["guesses"]]
        assert shown == [(row["predicted"], row["status"]) for row in saved]
        assert saved[0]["answer"] == OWN[0]
    assert microfacies.train(data, labels=folder / "labels.csv").classes == model.classes


@pytest.mark.filterwarnings("ignore:The labels have changed")
def test_a_class_that_is_merged_away_or_emptied_reaches_no_log(arguments):
    def export():
        frame = microfacies.export(arguments[1])
        assert "coarse" not in f"{frame.to_csv()} {frame.attrs['legend']}"
        return frame["facies"].fillna("").tolist()

    with serving(session_of(*arguments)) as address:
        label(tab := Tab(address), ["fine", "coarse"])
        assert not save(tab)["outdated"]
        assert microfacies.export(arguments[1])["facies"].tolist()[-1] == "coarse"
        assert tab.change("classes", rename=["coarse", "fine"]).json()["outdated"]
        assert export()[-1] == "fine"
        assert "now counts as" in tab.change("classes", add=["Coarse"]).json()["error"]
        assert not tab.change("undo").json()["outdated"]
        tab.decide("fine", 1, 3, 5, 7).raise_for_status()
        assert export()[-1] == ""


def test_a_failed_save_is_told_until_one_works(arguments, monkeypatch):
    def full(*_, **__):
        raise OSError("No space left on device")

    with serving(session_of(*arguments)) as address:
        label(tab := Tab(address), ["fine", "coarse"])
        with monkeypatch.context() as patch:
            patch.setattr(labelling, "train", full)
            assert not save(tab)["saved"]["worked"]
        assert "No space left" in tab.decide("fine", 8).json()["problems"][0]
        assert save(tab)["problems"] == []
