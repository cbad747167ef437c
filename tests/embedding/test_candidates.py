import numpy as np

from microfacies.embedding.candidates import find_correlated, quantise


def test_close_vectors_meet_across_many_blocks():
    rng = np.random.default_rng(0)
    rows = np.tile(rng.standard_normal((2000, 64)), (2, 1)) + 0.3 * rng.standard_normal((4000, 64))
    found = find_correlated(quantise(rows), np.arange(4000), block=128, rounds=4)
    met = {at for this, that, _ in found for at in this[abs(this - that) == 2000].tolist()}
    assert len(met) > 0.9 * 4000
