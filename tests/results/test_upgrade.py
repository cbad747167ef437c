"""`stored/labelling-2` is a folder that 0.2.0's page labelled, with the log that it exported."""

import csv
import os
import shutil
from datetime import UTC, datetime

import pytest
from reading_reports import Page
from reviewing import decide, decisions_in, session_of
from stored_rock import STORED, write_checks

import microfacies
from microfacies.api.delivery import update_outputs
from microfacies.fitting.fitted import SYNTHETIC_NOTICE
from microfacies.readers.ct.scan import Hints
from microfacies.results.decisions import OUTDATED
from microfacies.results.gallery import Gallery
from microfacies.results.overwrite_guard import adopt
from microfacies.results.store import read_run
from microfacies.results.upgrade import upgrade_record

RELEASED = STORED / "labelling-2"


@pytest.fixture
def folder(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "labelling")
    (folder / "review.model").touch()
    saved = datetime(2027, 1, 4, 19, 11, 31, tzinfo=UTC).timestamp()
    os.utime(folder / "review.model", (saved, saved))
    return folder


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_decisions_of_format_2_open_whole_and_leave_the_file_as_it_is(folder):
    results = microfacies.load_results(folder)
    assert (folder / "results.sqlite").read_bytes() == (RELEASED / "results.sqlite").read_bytes()
    standing = results.decisions.standing
    for row in read(RELEASED / "labels.csv"):
        state = standing[row["path"]]
        then = [row[f"review_{part}"] for part in ("action", "predicted", "by", "time")]
        now = [getattr(state.decision, part, "") for part in ("action", "predicted", "who", "when")]
        assert [each or "" for each in now] == then
        assert getattr(state.decision, "label", None) == (row["label"] or None)
        assert state.note == row["review_note"]
    assert (standing["0.bmp"].note_by, standing["3.bmp"].note_by) == ("first", "second")
    assert results.specimens["sheet_answer"].tolist() == ["no"] + ["yes"] * 9
    assert results.decisions.notes == [OUTDATED]


def test_its_log_is_the_same_and_its_table_gains_the_answers(folder, tmp_path):
    with pytest.warns(UserWarning, match="labels have changed"):
        microfacies.export(folder, tmp_path / "log.csv")
    assert (tmp_path / "log.csv").read_bytes() == (RELEASED / "log.csv").read_bytes()
    answers = [row["answer"] for row in read(folder / "specimens.csv")]
    assert answers == [row["facies"] for row in read(RELEASED / "log.csv")]


def test_its_labelling_goes_on_and_follows_the_files_from_then_on(folder, tmp_path):
    sheet = write_checks(data := tmp_path / "checks")
    labels = (session := session_of(data, folder, sheet)).list_labels()
    assert (len(labels), list(session.list_classes())) == (7, ["fine", "coarse", "unused"])
    assert session.is_outdated
    for n in range(10):
        (data / f"{n}.bmp").rename(data / f"new {n}.bmp")
    sheet.write_text(sheet.read_text().replace("\n", "\nnew "))
    assert session_of(folder).list_labels() == labels


def test_results_of_format_1_take_decisions_and_keep_their_rows(tmp_path):
    folder = shutil.copytree(STORED / "texture-1", tmp_path / "old")
    before = microfacies.load_results(folder)
    decide(folder, "array 1", "coarse", "fine")
    after = microfacies.load_results(folder)
    assert after.view_rows == before.view_rows
    assert after.specimens["predicted"].equals(before.specimens["predicted"])
    assert decisions_in(folder)["array 1"].action == "corrected"


def test_an_older_record_gains_codes_readings_and_its_unscored_specimens():
    stored = read_run(STORED / "texture-3").to_dict()
    del stored["note_codes"], stored["unscored"]
    stored["notes"] = [SYNTHETIC_NOTICE, "One picture is filed under two labels: a and b.", "Hm."]
    stored["readings"] = {"a.raw": [2.5, [4, 5, 6], "uint8", None, None, "plane"]}
    run = upgrade_record(stored | {"left_out": {"b": "it has no label"}})
    assert run.to_dict()["note_codes"] == ["synthetic", "check", None]
    assert run.unscored == [{"specimen": "b"}]
    source = Gallery(run).describe_source("a.raw")
    assert (source.pixel_size_um, source.light, source.objective) == (2.5, "plane", None)
    assert source.hints == Hints((4, 5, 6), "uint8")


def test_a_report_from_before_is_rewritten_with_the_decisions(folder):
    (folder / "report.html").write_text("As 0.2.0 wrote it")
    adopt(folder, folder / "report.html")
    assert update_outputs(folder) == []
    assert "Reviewed: labelled by first" in Page(folder).text
