import cv2
import numpy as np
from drawn_field import GREY, RGB, deep, view_of
from hypothesis import given
from hypothesis import strategies as st


@given(
    st.sampled_from([1023, 4095, 16383]),
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5), st.integers(1, 2)), max_size=4),
    st.sampled_from([None, 30 * 40, 15 * 20]),
)
def test_stuck_pixels_do_not_set_the_range(top, spots, least_pixels):
    stuck = deep(RGB, top)
    for row, column, side in spots:
        stuck[37 * row :, 31 * column :][:side, :side] = 65535
    clean = view_of(deep(RGB, top), least_pixels).pixels
    assert np.abs(view_of(stuck, least_pixels).pixels.astype(int) - clean).mean() < 0.1


def test_a_small_bright_grain_in_a_dark_field_does_set_the_range():
    glint = np.zeros(GREY.shape, np.float32)
    glint[60, 80] = 1
    glint = cv2.GaussianBlur(glint, (0, 0), 1.5)
    field = (deep(GREY, 1023) + glint / glint.max() * 2900).astype(np.uint16)
    assert np.array_equal(view_of(field).pixels, (field * (255 / 4095)).round())
