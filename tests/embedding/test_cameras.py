"""Another camera, or another file format, must not change the answer."""

import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import microfacies
from microfacies.catalog.specimen import Source
from microfacies.embedding.cameras import level_light, retake
from microfacies.synthetic.sections import draw_section
from microfacies.views.reading import read_views
from microfacies.views.view import Recipe

MUD, GRAINS = (draw_section(name, 60, fields=1)[0] for name in ("Mudstone", "Grainstone"))


@given(st.integers(0, 10**6), st.booleans(), st.integers(16, 90), st.integers(16, 90))
def test_a_retaken_picture_is_the_same_rock_and_repeats_with_its_seed(seed, grey, rows, columns):
    pixels = np.ascontiguousarray(GRAINS[::3, ::3, 1 if grey else slice(None)][:rows, :columns])
    one, two = (retake(pixels, np.random.default_rng(seed)) for _ in range(2))
    assert (one.shape, one.dtype) == (pixels.shape, np.uint8)
    assert np.array_equal(one, two)
    assert not np.array_equal(one, pixels)
    assert np.corrcoef(one.ravel(), pixels.ravel())[0, 1] > 0.3


def test_mud_stays_mud_through_noise_compression_and_sharpening(model_path):
    Image.fromarray(MUD).save(buffer := io.BytesIO(), "JPEG", quality=20)
    noise = np.random.default_rng(0).normal(0, 8, MUD.shape)
    data = [
        np.asarray(Image.open(buffer)),
        (MUD + noise).clip(0, 255).astype(np.uint8),
        cv2.addWeighted(MUD, 2.5, cv2.GaussianBlur(MUD, (0, 0), 2), -1.5, 0),
    ]
    vectors = [
        microfacies.load_model(model_path).fitted.predictor.encode.run(view)
        for each in data
        for view in read_views(Source("mud", each), Recipe("thin-section"))
    ]
    fitted = microfacies.load_model(model_path).fitted
    assert (fitted.target.estimate(fitted.predictor.head(np.array(vectors)))[:, 0] > 0.6).all()


@pytest.mark.parametrize("size", [(1501, 1123), (2900, 2700)])
def test_a_large_jpeg_and_its_pixels_in_other_formats_agree(size, model_path, tmp_path):
    large = cv2.resize(GRAINS, size, interpolation=cv2.INTER_LANCZOS4)
    Image.fromarray(large).save(tmp_path / "a.jpg", quality=90)
    with Image.open(tmp_path / "a.jpg") as image:
        image.save(tmp_path / "b.bmp")
        image.save(tmp_path / "c.tif")
    recipe = microfacies.load_model(model_path).recipe
    jpeg, bmp, tiff = (next(read_views(Source("f", p), recipe)) for p in sorted(tmp_path.iterdir()))
    assert np.array_equal(bmp.pixels, tiff.pixels)
    assert np.abs(jpeg.to_grey().astype(int) - bmp.to_grey()).mean() < 1
    table = microfacies.predict(model_path, tmp_path).specimens
    assert table.status.nunique() == 1
    assert np.ptp(table.confidence) < 0.02


def test_exposure_and_white_balance_drop_out_of_the_input():
    field = draw_section("Packstone", 4, fields=1, size=(448, 320))[0]
    dimmed = (field * np.array([0.6, 0.75, 0.9]) + 0.5).astype(np.uint8)
    assert np.abs(level_light(dimmed, None) - level_light(field, None)).mean() < 0.05
