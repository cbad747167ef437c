import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from microfacies.errors import MicrofaciesError
from microfacies.fitting.scores import vote
from microfacies.targets.beds import measure_composition
from microfacies.targets.dunham import colours, in_order, is_either, neighbours
from microfacies.targets.metrics import class_metrics, dunham_metrics, number_metrics, reliability
from microfacies.targets.rule import Rule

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


def test_thresholds_can_be_set_but_not_beside_max_error():
    shares = np.array([0.7, 0.3, 0, 0])
    assert Rule().changed({"min_confidence": 0.7}).decide(DUNHAM, shares)["status"] == "review"
    assert Rule().changed({"mixed_lead": 0.5}).decide(DUNHAM, shares)["mixed"]
    assert Rule(max_error=0.1).changed({"min_lead": 0}) == Rule(lead=0)
    with pytest.raises(MicrofaciesError, match="one or the other"):
        Rule().changed({"max_error": 0.1, "min_lead": 0.2})


@pytest.mark.parametrize(
    "label", ["wackestone-packstone", "W/P", "p - w", "Packstone to Wackestone", "Wacke-/packstone"]
)
def test_a_label_between_two_textures_is_right_for_either(label):
    assert [is_either(label, name) for name in DUNHAM] == [False, True, True, False]


@pytest.mark.parametrize(
    "label", ["Bioclastic-Grainstone", "M_1", "M/G", "W/W", "Packstone", "grainstone-rudstone", "-"]
)
def test_other_labels_are_ordinary_classes(label):
    assert neighbours(label) is None


def test_a_texture_keeps_its_colour_and_no_other_class_takes_it():
    many = colours(["F1", "F2", "WACKESTONE", "mudstone", "Rudstone", "F3"])
    assert many["WACKESTONE"] == colours(["Wackestone"])["Wackestone"]
    assert len(set(many.values())) == 6


def test_dunham_figures_by_eye():
    truth, predicted = np.array([0, 1, 1, 2, 3, 3, 4]), np.array([0, 1, 2, 2, 1, 4, 4])
    assert dunham_metrics((*DUNHAM, "Rudstone"), truth, predicted) == {
        "within_one_class": 4 / 6,
        "mud_supported_accuracy": 2 / 3,
        "grain_supported_accuracy": 1 / 3,
    }
    assert dunham_metrics("abcde", truth, predicted) == {}


def test_calibration_error_by_eye():
    found = reliability(np.array([1, 0.9, 0.55, 0.55]), np.array([True, False, True, False]))
    assert found["calibration_error"] == pytest.approx((0.9 + 0.1) / 4)


def test_number_metrics_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.normal(50, 2, 40)
    value = truth + rng.normal(size=40)
    ours = number_metrics(truth, value[:, None] + [0, -1, 1], np.arange(40) // 2)
    assert ours["r2"] == pytest.approx(metrics.r2_score(truth, value))
    assert ours["mae"] == pytest.approx(metrics.mean_absolute_error(truth, value))
    assert ours["coverage"] == np.mean(abs(truth - value) <= 1)
    assert ours["r2_interval"][0] < ours["r2"] < ours["r2_interval"][1] < 1


def test_a_bed_makes_a_plug_mixed_and_stray_slices_do_not():
    sure = np.array([[0.9, 0.1], [0.1, 0.9]])
    bedded = measure_composition("ab", sure[[0] * 70 + [1] * 30], range(0, 200, 2))
    assert (bedded["mixed"], bedded["beds"]) == ("a + b", "a 0–138; b 140–198")
    stray = measure_composition("ab", sure[[0, 0, 0, 0, 1] * 20], range(100))
    assert stray == {"share_a": 0.8, "share_b": 0.2, "beds": None}
