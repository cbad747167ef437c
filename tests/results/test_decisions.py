from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from microfacies.results.changes import AddClasses, Annotate, Decide, Rename, Subject, Undo
from microfacies.results.decisions import Decisions
from microfacies.results.history import append_change, read_history


def replay(marks, *history):
    return Decisions([replace(c, revision=at) for at, c in enumerate(history, 1)], marks)


def labels_of(decisions):
    return {name: s.decision.label for name, s in decisions.standing.items() if s.decision}


def decide(name, marks, label):
    return Decide((Subject(name, marks),), label)


@pytest.mark.parametrize(
    ("label", "predicted", "previous", "action"),
    [
        ("A", "A", None, "accepted"),
        ("A", "B", None, "corrected"),
        ("A", None, "B", "corrected"),
        ("A", "B", "a", "kept"),
        ("A", None, None, "labelled"),
        (None, "B", None, "unrecognisable"),
    ],
)
def test_a_decision_keeps_who_when_and_what_it_replaced(
    tmp_path, label, predicted, previous, action
):
    name = "caf\udce9'; DROP TABLE run"
    append_change(
        tmp_path, lambda: Decide((Subject(name, "", predicted, previous),), label, who="Ana")
    )
    found = Decisions(read_history(tmp_path), {name: ""}).standing[name].decision
    assert vars(found) | {"when": ""} == {
        "label": label, "action": action, "who": "Ana", "when": "", "predicted": predicted,
        "previous": previous,
    }  # fmt: skip
    assert abs(datetime.now(UTC) - datetime.fromisoformat(found.when)) < timedelta(minutes=1)


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["X", "Y", "note", "merge", "undo"])))
)
def test_undo_restores_the_state_before_and_extending_equals_replaying(steps):
    def describe(decisions):
        notes = {name: state.note for name, state in decisions.standing.items() if state.note}
        return labels_of(decisions), notes, decisions.rename("X")

    marks = {"a": "1", "b": "2"}
    decisions = Decisions([], marks)
    past = [describe(decisions)]
    for at, (name, step) in enumerate(steps, 1):
        change = decide(name, marks[name], step)
        if step == "note":
            change = Annotate(change.subjects, str(at))
        elif step == "merge":
            change = Rename("X", "Y")
        elif step == "undo" and decisions.live:
            change = Undo(decisions.live[-1].revision)
        decisions = decisions.extend([replace(change, revision=at)])
        if isinstance(change, Undo):
            past.pop()
            assert describe(decisions) == past[-1]
        else:
            past.append(describe(decisions))
        assert decisions.standing == Decisions(decisions.history, marks).standing


def test_simultaneous_changes_each_see_those_before(tmp_path):
    def count():
        return AddClasses((str(len(read_history(tmp_path))),))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: append_change(tmp_path, count), range(4)))
    assert [change.names for change in read_history(tmp_path)] == [("0",), ("1",), ("2",), ("3",)]


@pytest.mark.parametrize(
    ("now", "labels", "unmatched"),
    [
        ({"new/a": "1", "new/b": "2", "c": "3"}, {"new/a": "X", "new/b": "X", "c": "Y"}, []),
        ({"a": "3", "b": "2", "c": "1"}, {"a": "Y", "b": "X", "c": "X"}, []),
        ({"a": "1", "copy": "1", "b": "2", "c": "3"}, {"a": "X", "b": "X", "c": "Y"}, []),
        ({"ab": "1 2 9", "c": "3"}, {"ab": "X", "c": "Y"}, []),
        ({"a": "1", "bc": "2 3"}, {"a": "X"}, [("bc", "X / Y", "as separate fields")]),
        (
            {"a": "9", "c": "3"},
            {"c": "Y"},
            [("a", "X", "the picture has"), ("b", "X", "not among")],
        ),
    ],
    ids=["moved", "swapped", "copied", "pooled", "pooled with a conflict", "replaced and gone"],
)
def test_decisions_follow_the_content(now, labels, unmatched):
    decisions = replay(now, decide("a", "1", "X"), decide("b", "2", "X"), decide("c", "3", "Y"))
    assert labels_of(decisions) == labels
    assert len(decisions.notes) == len(unmatched)
    for found, (specimen, label, why) in zip(decisions.unmatched, unmatched, strict=True):
        assert (found.specimen, found.label, found.why[: len(why)]) == (specimen, label, why)


def test_a_pooled_specimens_decision_settles_its_fields_and_goes_to_each():
    history = decide("s/1", "1", "X"), decide("s/2", "2", "Y"), decide("s", "1 2", "Z")
    assert labels_of(pooled := replay({"s": "1 2"}, *history)) == {"s": "Z"}
    assert not pooled.unmatched
    assert labels_of(replay({"s/1": "1", "s/2": "2"}, *history)) == {"s/1": "Z", "s/2": "Z"}


def test_a_picture_that_every_folder_holds_carries_no_decision():
    assert labels_of(replay({"b": "0 3", "c": "0 4"}, decide("a", "0 1", "X"))) == {}
    assert labels_of(replay({"a": "0 2", "c": "0 4"}, decide("a", "0 1", "X"))) == {}


@pytest.mark.parametrize(
    ("now", "labels"),
    [
        ({"A/x": "1"}, {"A/x": "A"}),
        ({"new/A/x": "1", "new/B/x": "1"}, {"new/A/x": "A", "new/B/x": "B"}),
        ({"new/B/x": "1"}, {"new/B/x": "B"}),
        ({"C/x": "1", "D/x": "1"}, {}),
    ],
)
def test_copies_never_take_each_others_decisions(now, labels):
    history = (Decide((Subject(f"{a}/x", "1", copies=(f"{b}/x",)),), a) for a, b in ("AB", "BA"))
    decisions = replay(now, *history)
    assert (labels_of(decisions), len(decisions.unmatched)) == (labels, 2 - len(labels))


def test_a_mixture_of_merged_classes_is_that_class():
    mixture = Decide((Subject("a"),), "X + Y", mixed=True)
    decision = replay({"a": ""}, mixture, Rename("X", "Y")).standing["a"].decision
    assert (decision.label, decision.action) == ("Y", "labelled")


def test_a_note_keeps_its_author_under_anothers_decision():
    subjects = (Subject("a"),)
    history = Annotate(subjects, "Forams", who="Bo"), Decide(subjects, "X", who="Ana")
    state = replay({"a": ""}, *history).standing["a"]
    assert (state.note, state.note_by, state.decision.who) == ("Forams", "Bo", "Ana")
