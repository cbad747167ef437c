import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from microfacies.decisions.dunham import in_order
from microfacies.decisions.metrics import class_metrics
from microfacies.decisions.rule import Rule
from microfacies.fitting.scores import vote

DUNHAM = ("Mudstone", "Wackestone", "Packstone", "Grainstone")


@pytest.mark.parametrize(
    ("probabilities", "status", "mixed"),
    [
        ([0.56, 0.15, 0.15, 0.14], "accepted", None),
        ([0.55, 0.15, 0.15, 0.15], "review", None),
        ([0.70, 0.30, 0, 0], "accepted", None),
        ([0.69, 0.31, 0, 0], "review", None),
        ([0, 0.40, 0.60, 0], "review", None),
        ([0, 0.41, 0.59, 0], "review", "wackestone–packstone"),
        ([0, 0.41, 0, 0.59], "review", None),
    ],
)
def test_the_rule_on_both_sides_of_each_threshold(probabilities, status, mixed):
    answer = Rule().decide(DUNHAM, np.array(probabilities))
    assert (answer["status"], answer["mixed"]) == (status, mixed)
    assert answer["predicted"] == DUNHAM[np.argmax(probabilities)]
    assert bool(answer["reason"]) == (status == "review")


def test_classes_come_in_textural_then_natural_order():
    names = ["F10", "grainstone", "F2", "Mudstone"]
    assert in_order(names) == ("Mudstone", "grainstone", "F2", "F10")


def test_the_vote_is_a_majority_and_ties_go_to_the_mean():
    assert vote(np.array([[0.51, 0.49], [0.51, 0.49], [0, 1]])) == 0
    assert vote(np.array([[0.6, 0.4], [0.1, 0.9]])) == 1


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), max_size=30))
def test_metrics_agree_with_scikit_learn(pairs):
    truth, predicted = np.array([(0, 1), (1, 2), (2, 0), *pairs]).T
    ours = class_metrics("abc", truth, predicted, np.arange(len(truth)))
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert ours["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(truth, predicted)
    )
    assert ours["confusion"] == metrics.confusion_matrix(truth, predicted).tolist()
    assert ours["majority_baseline"] == np.bincount(truth).max() / len(truth)
    theirs = metrics.precision_recall_fscore_support(truth, predicted)
    for name, expected in zip(("precision", "recall", "f1", "count"), theirs, strict=True):
        assert [shares[name] for shares in ours["classes"].values()] == pytest.approx(expected)


@pytest.mark.parametrize("right", [12, 18, 20])
@pytest.mark.parametrize("views", [1, 50])
def test_intervals_count_specimens_however_many_views_each_has(right, views):
    truth = np.arange(20) % 2
    predicted = np.where(np.arange(20) < right, truth, 1 - truth)
    columns = (np.repeat(column, views) for column in (truth, predicted, np.arange(20)))
    jeffreys = stats.beta.ppf([0.025, 0.975], right + 0.5, 20 - right + 0.5)
    assert class_metrics("ab", *columns)["accuracy_interval"] == pytest.approx(jeffreys, abs=0.025)
