import numpy as np
import pytest

from microfacies.targets.number import Number


@pytest.mark.parametrize("views", [1, 9])
def test_intervals_cover_nine_in_ten(views):
    rng = np.random.default_rng(views)
    covered = []
    for _ in range(60):
        target = Number().calibrate(["0"] * 30, list(rng.normal(size=(30, views, 1))))
        pooled = [target.pool(target.estimate(s)) for s in rng.normal(size=(30, views, 1))]
        covered += [low <= 0 <= high for _, low, high in pooled]
    assert np.mean(covered) == pytest.approx(0.91, abs=0.03)


def test_a_log_target_answers_in_the_users_units():
    labels = ["1", "10", "100"] * 3
    target = Number(log=True).scale_to(labels)
    target = target.calibrate(
        labels, list(target.unscale(target.encode_labels(labels))[:, None] + 1)
    )
    pooled = target.pool(target.estimate(target.encode_labels(["100"])))
    columns = target.specimen_columns(pooled, 1, None)
    assert [columns[n] for n in ("lower", "predicted", "upper")] == pytest.approx([10, 100, 1000])
