"""The flat fill of mosaics and turned pictures, and the flat rock that must not pass for it."""

import cv2
import numpy as np
import pytest
from drawn_overlays import BOXED, ScaleBar, analysed, changed, compressed, rock, view_of
from drawn_scans import ROCK, tiles_of
from PIL import Image

import microfacies
from microfacies.views.fields.overlays import find_overlays
from microfacies.views.fields.scale_bar import measure_bar

TILES = {
    "corners": [np.s_[:90, 360:], np.s_[270:, :120]],
    "inner": [np.s_[120:180, 160:240]],
    "steps": [np.s_[:120, :70], np.s_[120:240, :25], np.s_[352:, :200], np.s_[340:, 200:400]],
}


def pad(pixels, shape, fill):
    if shape not in TILES:
        turned = Image.fromarray(pixels).rotate(shape, Image.BICUBIC, shape < 0, fillcolor=fill)
        return np.asarray(turned)
    pixels = pixels.copy()
    for tile in TILES[shape]:
        pixels[tile] = fill
    return pixels


@pytest.mark.parametrize("shape", [*TILES, 4, 20, -30])
@pytest.mark.parametrize("fill", [(0, 0, 0), (255, 255, 255), (60, 10, 10)])
@pytest.mark.parametrize("save", [np.asarray, compressed])
def test_padding_is_left_out_and_little_else(shape, fill, save):
    padded = save(pad(rock(), shape, fill))
    is_padding = pad(np.zeros_like(rock()), shape, (255, 255, 255))[..., 0] > 127
    kept = analysed(padded)
    assert kept[is_padding].mean() < 0.01
    assert kept[~is_padding].mean() > 0.92
    assert find_overlays(padded).names == ["padding"]


def test_a_coloured_fill_may_be_as_bright_as_the_rock():
    assert not analysed(pad(rock(), "inner", (140, 40, 110)))[TILES["inner"][0]].any()


def test_padding_leaves_no_trace_in_the_pixels():
    black, white = (view_of(pad(rock(), "corners", tone)) for tone in (0, 255))
    assert np.mean(black.pixels == white.pixels) > 0.95
    assert np.array_equal(black.pixels[black.mask], rock()[black.mask])
    assert black.pixels[~black.mask].std() == pytest.approx(rock().std(), rel=0.3)


def test_padding_is_found_in_a_large_picture_and_beside_rock_of_its_own_tone():
    burnt = cv2.convertScaleAbs(rock(), alpha=1.25)
    kept = analysed(cv2.resize(pad(burnt, "corners", 255), (1921, 1443)))
    assert not kept[:360, 1441:].any()
    assert kept.mean() > 0.85


@pytest.mark.parametrize("texture", ["Packstone", "Grainstone"])
@pytest.mark.parametrize(("gain", "offset"), [(1.8, 0), (1, -130)], ids=["burnt", "crushed"])
def test_clipped_rock_is_no_padding(texture, gain, offset):
    clipped = (rock(texture) * float(gain) + offset).clip(0, 255).astype(np.uint8)
    for pixels in (clipped, compressed(clipped, 60)):
        assert find_overlays(pixels).blank is None


def test_one_crystal_face_across_a_corner_is_no_wedge():
    face = np.array([(0, 0), (300, 0), (0, 170)])
    assert analysed(cv2.fillPoly(rock().copy(), [face], (255, 255, 255))).all()


def test_a_bar_is_measured_on_padding_and_its_box_is_no_padding():
    drawn = ScaleBar("white", place=(0.02, 0.98)).drawn_on(pad(rock(), "corners", 0))
    assert measure_bar(drawn, find_overlays(drawn)).length == pytest.approx(96, abs=1)
    assert not analysed(drawn)[changed(drawn, rock())].any()
    assert find_overlays(BOXED.drawn_on(rock())).names == ["scale bar or text"]


def test_inspect_names_padding(tmp_path):
    Image.fromarray(pad(rock(), "corners", 0)).save(tmp_path / "a.png")
    (row,) = microfacies.inspect(tmp_path).specimen_rows
    assert (row["left_out"], row["left_out_share"]) == ("padding", pytest.approx(0.13, abs=0.01))


@pytest.mark.parametrize("fill", [0, 255, (90, 60, 140)])
@pytest.mark.parametrize("how", [{}, {"compression": "jpeg", "compressionargs": {"level": 85}}])
def test_a_scan_loses_its_unscanned_fields(tmp_path, fill, how):
    scan = ROCK.copy()
    scan[:300, :250] = scan[300:400, 900:1000] = scan[600:636, 1400:1436] = fill
    scan[512:, 2048:] = fill
    views = {view.index: view for view in tiles_of(tmp_path / "a.tif", scan, **how)}
    assert set(range(27)) - set(views) == {0, 26}
    assert not views[12].mask[44:144, 132:232].any()
    assert not views[23].mask[88:124, 120:156].any()
    assert min(views[12].mask.mean(), views[23].mask.mean()) > 0.7
    assert views[4].mask is None
    assert views[12].pixels[44:144, 132:232].std() > 0.5 * views[4].pixels.std()
