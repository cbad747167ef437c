"""The picture of a scan's classes."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageColor

from microfacies.catalog.specimen import Source
from microfacies.outputs.class_map import draw_class_map
from microfacies.targets.dunham import choose_colours

CLASSES = ["Mudstone", "Grainstone", "Calcário $x$\n" + "long " * 40]
#: The map's corner and zoom, under an overview of 800×200.
LEFT, TOP, ZOOM = 10, 247, 1 / 3


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("maps") / "scan.tif"
    tifffile.imwrite(path, np.full((600, 2400), 100, np.uint8), tile=(256, 256))
    return path


def drawn(path, predicted, classes, um=None):
    rows = [
        {"x": 300 * n, "y": 300, "width": 300, "height": 300, "predicted": each}
        for n, each in enumerate(predicted)
    ]
    return np.asarray(
        Image.open(io.BytesIO(draw_class_map(Source("scan", path, um), rows, classes)))
    )


def tone_at(picture, x, y):
    return picture[round(TOP + y * ZOOM), round(LEFT + x * ZOOM)]


def test_each_tile_has_its_class_colour_in_its_place(scan):
    predicted = ["Grainstone", "Mudstone", CLASSES[2]]
    picture = drawn(scan, predicted, CLASSES)
    for n, name in enumerate(predicted):
        colour = np.array(ImageColor.getrgb(choose_colours(CLASSES)[name]))
        assert tone_at(picture, 300 * n + 150, 450) == pytest.approx(0.8 * colour + 20, abs=1)
    assert np.ptp(tone_at(picture, 150, 150)) == 0
    assert (picture[:, -8:] == 255).all()


def test_numbers_run_from_purple_to_yellow(scan):
    picture = drawn(scan, [0.3, 0.1, 0.2], [])
    high, low, middle = (tone_at(picture, x, 450) for x in (150, 450, 750))
    assert low[1] < middle[1] < high[1]
    assert low[2] > low[1]
    assert drawn(scan, [5.0, 5.0], []).shape == picture.shape


def test_the_scale_bar_needs_a_scale_and_is_true(scan):
    assert (drawn(scan, ["Mudstone"], CLASSES)[TOP + 202 :] == 255).all()
    below = drawn(scan, ["Mudstone"], CLASSES, um=2.0)[TOP + 217, LEFT:, 0]
    assert np.argmax(below == 255) == round(1000 / 2.0 * ZOOM)
