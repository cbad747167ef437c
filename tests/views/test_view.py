import cv2
import numpy as np
import pytest
from drawn_field import GREY, RGB
from hypothesis import given
from hypothesis import strategies as st

from microfacies.views.view import fill_masked, resize


@given(st.integers(20, 160), st.integers(20, 120))
def test_shrinking_keeps_the_detail_that_area_averaging_keeps(width, height):
    ours = resize(RGB, width, height)
    exact = cv2.resize(RGB, (width, height), interpolation=cv2.INTER_AREA)
    assert ours.shape == exact.shape
    assert ours.std() == pytest.approx(exact.std(), rel=0.12)
    assert ours.mean() == pytest.approx(exact.mean(), rel=0.03)


@given(st.integers(0, 2**32), st.sampled_from([RGB, GREY, RGB[::-1, ::2], RGB // 255 + 49]))
def test_filling_gives_the_mean_of_the_rest(seed, pixels):
    mask = np.random.default_rng(seed).random(pixels.shape[:2]) < 0.7
    expected = pixels.copy()
    expected[~mask] = pixels[mask].mean(axis=0)
    assert np.array_equal(fill_masked(pixels, mask), expected)
