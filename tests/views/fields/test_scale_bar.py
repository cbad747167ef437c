"""Measuring one field's scale bar, and telling its lettering from another's."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn_overlays import ScaleBar, compressed, framed, rock
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from microfacies.catalog.specimen import Source
from microfacies.views.fields.bar_match import PLAIN, group_codes
from microfacies.views.fields.scale_bar import read_bar

BOXED = ScaleBar("black", "white", length=100 / 512)
STYLES = [
    ScaleBar("white"),
    ScaleBar("black", text_below=True),
    ScaleBar("yellow"),
    ScaleBar("white", ticks=True),
    BOXED,
    replace(BOXED, thickness=0.02, fill="hollow"),
    replace(BOXED, thickness=0.02, fill="chequered"),
]


def bar_of(pixels):
    return read_bar(Source("field", np.ascontiguousarray(pixels)))[0]


@given(st.sampled_from(STYLES), st.integers(60, 180), st.integers(0, 3), st.booleans())
def test_a_bar_is_measured_within_two_percent(style, length, turns, lossy):
    drawn = np.rot90(replace(style, length=length / rock().shape[1]).drawn_on(rock()), turns)
    assert bar_of(compressed(drawn) if lossy else drawn).length == pytest.approx(length, rel=0.02)


def test_a_bar_is_measured_in_a_caption_strip_and_none_is_invented():
    page = framed(rock(), 0, 0, "TS-14")
    assert bar_of(rock()) is bar_of(page) is None
    assert bar_of(replace(BOXED, text="TS-104 A", length=0).drawn_on(rock())) is None
    drawn = ScaleBar(length=90 / page.shape[1], place=(0.9, 1)).drawn_on(page)
    assert bar_of(drawn).length == pytest.approx(90, rel=0.02)


def test_a_large_jpeg_is_measured_in_its_own_pixels(tmp_path):
    drawn = replace(BOXED, length=0.2).drawn_on(cv2.resize(rock(), (4200, 3200)))
    Image.fromarray(drawn).save(tmp_path / "large.jpg")
    bar, size = read_bar(Source("large.jpg", tmp_path / "large.jpg"))
    assert (bar.length, size) == (pytest.approx(840, rel=0.01), (4200, 3200))


@pytest.mark.parametrize("style", [BOXED, ScaleBar("white"), ScaleBar("yellow", text_height=0.05)])
def test_labels_that_differ_in_one_digit_are_told_apart(style):
    texts = ["100 um", "200 um", "500 um", "50 um", "1 mm", "2 mm"]
    codes = [
        bar_of(compressed(replace(style, text=text, length=length).drawn_on(rock(seed=seed)))).code
        for seed, length in ((3, 0.2), (4, 0.3))
        for text in texts
    ]
    assert sorted(map(sorted, group_codes(codes).values())) == [[n, n + 6] for n in range(6)]


def test_a_bar_with_no_lettering_is_known_by_its_length():
    drawn = ScaleBar(text="", length=100 / rock().shape[1]).drawn_on(rock())
    assert bar_of(drawn).code == f"{PLAIN}100"
