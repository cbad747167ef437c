"""The page of figures that `features --plots` writes."""

import numpy as np
import pytest
from PIL import Image

import microfacies

LARGEST_AREA = (230, 159, 0)


@pytest.mark.parametrize("shape", [(3, 2000), (2000, 3), (9, 9)])
def test_a_white_area_shows_in_its_colour_in_a_picture_of_any_shape(shape, tmp_path):
    pixels = np.zeros(shape, np.uint8)
    pixels[1:-1, 1:-1] = 255
    microfacies.features([pixels], plots=tmp_path)
    (path,) = tmp_path.glob("*-features.png")
    assert (np.asarray(Image.open(path)) == LARGEST_AREA).all(axis=2).sum() > 200
