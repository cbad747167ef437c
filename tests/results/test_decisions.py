import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import microfacies
from microfacies.errors import MicrofaciesError
from microfacies.results import memory
from microfacies.results.decisions import (
    ConflictError,
    annotate,
    decide,
    decisions_in,
    history,
    undo,
)
from microfacies.results.overwrite_guard import own_path, writing_own
from microfacies.results.store import store_results

RELEASED = Path(__file__).parents[1] / "stored" / "texture-1"


@pytest.mark.parametrize(
    ("label", "predicted", "action"),
    [
        ("A", "A", "accepted"),
        ("A", "B", "corrected"),
        ("A", None, "labelled"),
        (None, "B", "unrecognisable"),
    ],
)
def test_a_decision_keeps_who_when_and_what_the_model_said(tmp_path, label, predicted, action):
    name = "caf\udce9'; DROP TABLE run"
    decide(tmp_path, name, 0, "Ana", label, predicted)
    found = decisions_in(tmp_path)[name]
    assert (found.label, found.predicted, found.action, found.who) == (
        label,
        predicted,
        action,
        "Ana",
    )
    assert abs(datetime.now(UTC) - datetime.fromisoformat(found.when)) < timedelta(minutes=1)


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.sampled_from(["X", "Y", "note", "undo", "undo"])),
        max_size=10,
    )
)
def test_undo_goes_back_through_each_specimens_own_changes(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("history")
    states, seen = {name: [(None, "")] for name in "ab"}, dict.fromkeys("ab", 0)
    for at, (name, step) in enumerate(steps):
        past, subject = states[name], (folder, name, seen[name], "Ana")
        if step == "undo" and len(past) == 1:
            with pytest.raises(MicrofaciesError, match="no change to undo"):
                undo(*subject)
            continue
        if step == "undo":
            past.pop()
            entry = undo(*subject)
        elif step == "note":
            past.append((past[-1][0], str(at)))
            entry = annotate(*subject, str(at))
        else:
            past.append((step, past[-1][1]))
            entry = decide(*subject, step, None)
        seen[name] = entry.revision
        assert history(folder)[-1] == entry
    standing = {name: (each.label, each.note) for name, each in decisions_in(folder).items()}
    assert standing == {name: past[-1] for name, past in states.items() if past[-1][0]}


def test_of_simultaneous_changes_one_wins_and_the_others_are_told(tmp_path):
    def attempt(who):
        try:
            return decide(tmp_path, "a", 0, who, who, None).who
        except ConflictError:
            return None

    with ThreadPoolExecutor(4) as pool:
        winners = list(filter(None, pool.map(attempt, "wxyz")))
    assert winners == [decisions_in(tmp_path)["a"].label]


def test_a_released_store_is_read_untouched_and_keeps_its_rows_under_decisions(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "old")
    before = microfacies.load_results(folder)
    assert (decisions_in(folder), memory.recall(folder, "classes")) == ({}, None)
    assert (folder / "results.sqlite").read_bytes() == (RELEASED / "results.sqlite").read_bytes()

    decide(folder, "array 1", 0, "Ana", "coarse", "fine")
    assert microfacies.load_results(folder) == before
    store_results(before, folder)
    assert decisions_in(folder)["array 1"].action == "corrected"
    with closing(sqlite3.connect(folder / "results.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)


def test_only_our_own_unedited_file_is_replaced(tmp_path):
    def write(text):
        with writing_own(tmp_path, path := own_path(tmp_path, "labels.csv")) as partial:
            partial.write_text(text)
        return path.name

    (tmp_path / "labels.csv").write_text("theirs")
    assert [write("one"), write("two")] == ["labels-2.csv"] * 2
    (tmp_path / "labels-2.csv").write_text("edited")
    assert write("three") == "labels-3.csv"
    texts = sorted(path.read_text() for path in tmp_path.glob("*.csv"))
    assert texts == ["edited", "theirs", "three"]
