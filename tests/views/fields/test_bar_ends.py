"""Scale bars that run into rock of their own tone."""

import cv2
import numpy as np
import pytest

from microfacies.views.fields.bar_length import find_bar, split_inks


def draw(ink, grain, thickness=2, ticks=False):
    """A bar of 150 pixels, whose right end meets a speckled grain."""
    rng = np.random.default_rng(0)
    pixels = np.repeat(rng.integers(70, 90, (60, 240, 1), np.uint8), 3, axis=2)
    inside = cv2.circle(np.zeros((60, 240), np.uint8), (184, 30 + thickness // 2), 8, 1, -1) > 0
    pixels[inside] = np.clip(grain + rng.integers(-2, 3, (inside.sum(), 1)), 0, 255)
    pixels[30 : 30 + thickness, 30:180] = ink
    if ticks:
        pixels[24:42, [30, 31, 178, 179]] = ink
    return pixels


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize(
    "pixels",
    [draw(224, 245), draw(30, 12), draw((255, 0, 0), (170, 30, 30), 6, ticks=True)],
    ids=["pale", "dark", "stain"],
)
def test_a_grain_adds_nothing_to_a_bar(pixels, turns):
    bar = find_bar(split_inks(np.ascontiguousarray(np.rot90(pixels, turns))), 20)
    assert bar.length == pytest.approx(150, abs=1)


def test_a_bar_whose_end_is_hidden_is_not_measured():
    assert find_bar(split_inks(draw(255, 255, 8)), 20) is None
    assert find_bar(split_inks(draw(255, 80, 8)), 20).length == pytest.approx(150, abs=1)
