import numpy as np

from microfacies.targets.beds import measure_composition


def test_a_bed_makes_a_plug_mixed_and_stray_slices_do_not():
    sure = np.array([[0.9, 0.1], [0.1, 0.9]])
    bedded = measure_composition("ab", sure[[0] * 70 + [1] * 30], range(0, 200, 2))
    assert (bedded["mixed"], bedded["beds"]) == ("a + b", "a 0–138; b 140–198")
    stray = measure_composition("ab", sure[[0, 0, 0, 0, 1] * 20], range(100))
    assert stray == {"share_a": 0.8, "share_b": 0.2, "beds": None}
