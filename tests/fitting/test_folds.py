import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microfacies.catalog.specimen import Specimen
from microfacies.errors import MicrofaciesError
from microfacies.fitting.folds import make_folds
from microfacies.targets.task import make_target


def specimens(labels, folds=None, task="classes"):
    folds = folds or [None] * len(labels)
    pairs = enumerate(zip(labels, folds, strict=True))
    made = [Specimen(f"s{at}", (), label, fold=fold) for at, (label, fold) in pairs]
    return made, make_target(made, task, False, None)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 25)), max_size=40), st.booleans())
def test_no_group_is_in_two_sets_and_each_specimen_is_tested_alike(extra, nested):
    rows = [(label, 30 + at) for at, label in enumerate("aaabbbccc")] + extra
    labels, groups = [label for label, _ in rows], np.array([group for _, group in rows])
    folds = make_folds(*specimens(labels), groups, None, 3, seed=0)
    splits = folds.make_splits(nested, validated=True)
    for split in splits:
        sets = [set(groups[part]) for part in (split.training, split.validation, split.test)]
        assert all(sets)
        assert sum(map(len, sets)) == len(set(groups))
    times = np.bincount(np.concatenate([split.test for split in splits]))
    assert times.tolist() == [len(folds.names) - 1 if nested else 1] * len(rows)


def test_the_papers_sixty_plugs_give_thirty_models_on_even_folds():
    labels = np.repeat(list("gps"), [18, 18, 24])
    splits = make_folds(*specimens(labels.tolist()), np.arange(60), None, 3, seed=1).make_splits(
        True, True
    )
    assert len({(split.fold, split.validation_fold) for split in splits}) == 30
    assert {"".join(labels[split.test]) for split in splits} == {"gggpppssss"}


def test_a_small_class_keeps_the_folds_and_a_lone_specimen_is_only_learnt_from():
    folds = make_folds(*specimens("aaaaaaabbbbc"), np.arange(12), None, 2, seed=0)
    assert len(folds.names) == 6
    assert all(11 in split.training for split in folds.make_splits(False, False))
    assert ['fewer than 2 separate specimens: "c" (1)' in note for note in folds.notes] == [True]
    few = make_folds(*specimens("aaaabbb"), np.arange(7), 6, 2, seed=0)
    assert (len(few.names), few.notes) == (4, ["4 folds, because no class has over 4 to hold out."])


@given(st.lists(st.integers(2, 9), min_size=1, max_size=5), st.integers(1, 3), st.integers(0, 99))
def test_a_rare_class_is_spread_over_as_many_folds_as_it_can_fill(counts, files, seed):
    labels = np.repeat(list("abcdef")[: len(counts) + 1], [20, *counts]).repeat(files)
    groups = np.arange(len(labels)) // files
    folds = make_folds(*specimens(labels.tolist()), groups, 6, 2, seed)
    filled = [len(set(folds.of[labels == name])) for name in sorted(set(labels))]
    assert filled == [min(6, count) for count in (20, *counts)]


def test_one_scorable_class_is_no_score():
    with pytest.raises(MicrofaciesError, match=r'"b" \(1\).*Add specimens'):
        make_folds(*specimens("aaabb"), np.array([0, 1, 2, 3, 3]), None, 2, seed=0)


def test_a_sheets_folds_are_kept_but_cannot_leak():
    folds = make_folds(
        *specimens("ababab", list("112233")), np.array([0, 1, 0, 2, 3, 4]), None, 2, 0
    )
    first = folds.make_splits(False, False)[0]
    assert (first.test.tolist(), first.training.tolist()) == ([0, 1], [3, 4, 5])
    assert "s0, s2" in folds.notes[0]


def test_too_few_folds_are_refused():
    with pytest.raises(MicrofaciesError, match="--folds is 2, but it takes 3"):
        make_folds(*specimens("aaabbb"), np.arange(6), 2, 3, seed=0)


def test_a_transitional_label_is_tested_once_and_never_learnt_from():
    labels = ["Mudstone", "Packstone"] * 4 + ["W/P", "wackestone-packstone"]
    groups = np.array([*range(9), 0])
    splits = make_folds(*specimens(labels), groups, None, 3, seed=0).make_splits(False, True)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(10))
    assert all(max(*split.training, *split.validation) < 8 for split in splits)
    assert all((0 in split.test) == (9 in split.test) for split in splits)


def test_each_fold_of_a_number_spans_its_range():
    labels = [str(n / 7) for n in range(72)]
    splits = make_folds(*specimens(labels, task="number"), np.arange(72), None, 2, 0).make_splits(
        False, False
    )
    assert [np.bincount(split.test // 12).tolist() for split in splits] == [[2] * 6] * 6
