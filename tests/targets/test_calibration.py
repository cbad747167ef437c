import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microfacies.targets.calibration import calibrate, softmax
from microfacies.targets.classes import Classes
from microfacies.targets.metrics import measure_reliability


def specimens(count, views, seed, boast=1.0):
    """Scores that are true log odds when `boast` is 1, from views that err independently."""
    rng = np.random.default_rng(seed)
    truth = np.eye(3)[rng.integers(3, size=count)]
    return list(boast * 1.5 * (1.5 * truth[:, None] + rng.normal(size=(count, views, 3)))), truth


def error(estimates, truth):
    right = estimates.argmax(axis=1) == truth.argmax(axis=1)
    return measure_reliability(estimates.max(axis=1), right)["calibration_error"]


@pytest.mark.parametrize("boast", [0.3, 1, 4])
def test_views_and_pooled_specimens_come_out_calibrated(boast):
    found = calibrate(*specimens(400, 4, 0, boast))
    assert found.gain * boast == pytest.approx(1, rel=0.2)
    scores, truth = specimens(3000, 4, 1, boast)
    estimates = found.estimate(np.array(scores))
    assert error(estimates[:, 0], truth) < 0.03
    assert error(np.array([found.pool(rows) for rows in estimates]), truth) < 0.03
    assert error(estimates.mean(axis=1), truth) > 0.15


@given(st.integers(0, 99), st.integers(1, 5))
def test_pooling_keeps_the_top_of_the_mean_and_leaves_one_view_alone(seed, views):
    scores, truth = specimens(8, views, seed)
    found, rows = calibrate(scores, truth), softmax(scores[0])
    assert found.pool(rows).argmax() == rows.mean(axis=0).argmax()
    np.testing.assert_allclose(found.pool(rows[:1]), rows[0])


def test_a_few_right_answers_do_not_make_it_certain():
    truth = np.eye(2)[[0, 1] * 3]
    found = calibrate([3 * row[None] for row in truth], truth)
    assert found.estimate(3 * truth).max() < 0.96


def test_max_error_holds_on_new_specimens():
    scores, truth = specimens(4000, 1, 99)
    errors = []
    for seed in range(20):
        found = calibrate(*specimens(150, 1, seed))
        estimates = found.estimate(np.concatenate(scores))
        accepted = estimates.max(axis=1) > found.find_threshold(0.1, 1)
        errors.append(np.mean((estimates.argmax(axis=1) != truth.argmax(axis=1))[accepted]))
    assert 0.06 < np.mean(errors) <= 0.105


@pytest.mark.parametrize(("count", "status"), [(18, "review"), (19, "accepted")])
def test_five_percent_takes_nineteen_right_answers(count, status):
    labels = (["a", "b"] * 10)[:count]
    target = Classes(("a", "b")).apply_options({"max_error": 0.05})
    target = target.calibrate(labels, [5 * row[None] for row in target.encode_labels(labels)])
    assert target.specimen_columns(np.array([0.99, 0.01]), 1, None)["status"] == status
    assert ("18 held-out specimens are too few" in (target.find_caveat(1) or "")) == (count == 18)
