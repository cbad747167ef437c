import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from microfacies.targets.metrics import (
    measure_reliability,
    score_classes,
    score_numbers,
    score_textures,
)

DUNHAM = ("Mudstone", "Wackestone", "Packstone", "Grainstone")


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), max_size=30))
def test_metrics_agree_with_scikit_learn(pairs):
    truth, predicted = np.array([(0, 1), (1, 2), (2, 0), *pairs]).T
    ours = score_classes("abc", truth, predicted, np.arange(len(truth)))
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
    assert score_classes("ab", *columns)["accuracy_interval"] == pytest.approx(jeffreys, abs=0.025)


def test_dunham_figures_by_eye():
    truth, predicted = np.array([0, 1, 1, 2, 3, 3, 4]), np.array([0, 1, 2, 2, 1, 4, 4])
    assert score_textures((*DUNHAM, "Rudstone"), truth, predicted) == {
        "within_one_class": 4 / 6,
        "mud_supported_accuracy": 2 / 3,
        "grain_supported_accuracy": 1 / 3,
    }
    assert score_textures("abcde", truth, predicted) == {}


def test_calibration_error_by_eye():
    found = measure_reliability(
        np.array([1, 0.9, 0.55, 0.55]), np.array([True, False, True, False])
    )
    assert found["calibration_error"] == pytest.approx((0.9 + 0.1) / 4)


def test_number_metrics_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.normal(50, 2, 40)
    value = truth + rng.normal(size=40)
    ours = score_numbers(truth, value[:, None] + [0, -1, 1], np.arange(40) // 2)
    assert ours["r2"] == pytest.approx(metrics.r2_score(truth, value))
    assert ours["mae"] == pytest.approx(metrics.mean_absolute_error(truth, value))
    assert ours["coverage"] == np.mean(abs(truth - value) <= 1)
    assert ours["r2_interval"][0] < ours["r2"] < ours["r2_interval"][1] < 1
