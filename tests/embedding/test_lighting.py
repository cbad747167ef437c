import numpy as np

from microfacies.embedding.lighting import level_light
from microfacies.synthetic.sections import draw_section


def test_exposure_and_white_balance_drop_out_of_the_input():
    field = draw_section("Packstone", 4, fields=1, size=(448, 320))[0]
    dimmed = (field * np.array([0.6, 0.75, 0.9]) + 0.5).astype(np.uint8)
    assert np.abs(level_light(dimmed, None) - level_light(field, None)).mean() < 0.05
