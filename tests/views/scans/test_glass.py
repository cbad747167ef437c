"""Telling bare glass from rock in a whole-section scan."""

import cv2
import numpy as np
import pytest
from drawn_scans import HEIGHT, ON_ROCK, ROCK, SCAN, WIDTH, even, mounted, rock, tiles_of

from microfacies.errors import UnreadableError


def stitched(glass):
    """With dark seams between the scanner's fields, and specks of dust."""
    seams = (np.arange(HEIGHT)[:, None] % 100 < 14) | (np.arange(WIDTH) % 100 < 14)
    glass = glass - np.uint8(20) * seams[..., None]
    for x in range(50, WIDTH, 170):
        cv2.circle(glass, (x, x % HEIGHT), 12, (60, 50, 40), -1)
    return glass


def filled_round(glass, value):
    """As scanners leave what they did not visit."""
    return np.pad(glass[60:, 90:-90], ((60, 0), (90, 90), (0, 0)), constant_values=value)


GLASS = {
    "in white filling": filled_round(even((205, 205, 210), 1), 255),
    "stitched": stitched(even((235, 235, 235), 1)),
    "in black filling": filled_round(even((240, 240, 240), 1), 0),
    "saturated": even((255, 255, 255)),
    "tinted": even((228, 214, 186), 2),
    "noisy": even((225, 225, 225), 9),
    "underexposed": even((170, 172, 168), 2),
    "shaded": (even((235, 235, 235), 1) * np.linspace(0.8, 1, WIDTH)[:, None]).astype(np.uint8),
    "crossed polars": even((14, 10, 18), 4),
}


@pytest.mark.parametrize("glass", GLASS)
@pytest.mark.parametrize("how", [{}, {"compression": "jpeg", "compressionargs": {"level": 60}}])
def test_glass_is_skipped(tmp_path, glass, how):
    views = tiles_of(tmp_path / "a.tif", mounted(ROCK, GLASS[glass]), **how)
    assert [view.index for view in views] == ON_ROCK


def with_grains(mud):
    for x in range(100, WIDTH - 100, 130):
        cv2.circle(mud, (x, 100 + 3 * x % (HEIGHT - 200)), 50, (70, 60, 50), -1)
    return mud


MUDS = {
    "drawn": rock("Mudstone"),
    "with grains": with_grains(even((150, 150, 150), 2)),
    "brown": even((130, 110, 85), 2),
    "pale": even((215, 205, 190), 1, fabric=2),
    "smooth and pale": even((205, 200, 190), 3),
    "smooth and dark": even((36, 30, 25), 3),
    "dark": even((32, 28, 24), 1, fabric=2),
    "grey": even((165, 165, 165), 4),
}


@pytest.mark.parametrize("mud", MUDS)
def test_an_even_mudstone_is_not_glass(tmp_path, mud):
    alone = tiles_of(tmp_path / "alone.tif", MUDS[mud])
    assert [(view.index, view.mask) for view in alone] == [(n, None) for n in range(27)]
    on_glass = tiles_of(tmp_path / "mounted.tif", mounted(MUDS[mud], GLASS["saturated"]))
    assert [view.index for view in on_glass] == ON_ROCK


def test_a_pore_is_part_of_the_rock(tmp_path):
    scan = SCAN.copy()
    cv2.ellipse(scan, (900, 630), (80, 70), 0, 0, 360, (240, 240, 240), -1)
    assert tiles_of(tmp_path / "a.tif", scan)[7].mask is None


@pytest.mark.parametrize("glass", ["saturated", "crossed polars"])
def test_a_bare_slide_is_refused(tmp_path, glass):
    with pytest.raises(UnreadableError, match=r"a\.tif shows only bare glass"):
        tiles_of(tmp_path / "a.tif", GLASS[glass])
