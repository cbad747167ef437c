import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from microfacies.embedding.prepared import CONTRASTS
from microfacies.methods import ridge
from microfacies.methods.method import Examples
from microfacies.targets.classes import Classes


def test_left_out_scores_are_those_of_fits_without_the_group():
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=(30, 8)).astype("f4"), rng.random((30, 2)).astype("f4")
    groups = rng.integers(5, size=30)
    _, held_out = ridge.leave_groups_out(rows @ rows.T, targets, groups, 0.3)
    for out in (groups == group for group in range(5)):
        expected = KernelRidge(alpha=0.3).fit(rows[~out], targets[~out]).predict(rows[out])
        np.testing.assert_allclose(held_out[out], expected, atol=1e-3)


@pytest.mark.parametrize("landmarks", [3200, 120])
@pytest.mark.parametrize("radial", [False, True])
def test_the_head_finds_the_kernel_that_the_classes_need(radial, landmarks):
    rows = np.random.default_rng(1).normal(size=(700, 3)).astype(np.float32)
    codes = (rows[:, 0] * (rows[:, 1] if radial else 1) > 0).astype(int)
    inputs = list(np.pad(rows[:500, None], [(0, 0), (0, CONTRASTS), (0, 0)]))
    examples = Examples(
        inputs, np.eye(2)[codes[:500]], np.arange(500), Classes(("a", "b")).measure_loss
    )
    head, _ = ridge.fit_ridge(examples, 0, landmarks)
    assert (head(rows[500:]).argmax(axis=1) == codes[500:]).mean() > 0.88
    assert len(head.landmarks) == min(landmarks, 500) or not radial
