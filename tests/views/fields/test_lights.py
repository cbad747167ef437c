"""A field in two lights as one view."""

import cv2
import numpy as np
import pytest
import tifffile
from drawn_overlays import BOXED, changed, framed, rock, view_of

from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.views.fields.lights import read_both_lights
from microfacies.views.view import Recipe, crop

RECIPE = Recipe("thin-section")


def cross(pixels):
    return np.ascontiguousarray(pixels[..., ::-1] // 2)


def pair(plane, crossed, um=None):
    sources = [Source("b", crossed, um, light="crossed"), Source("a", plane)]
    return read_both_lights(sources, RECIPE)


def test_the_plane_light_is_the_view_that_it_would_be_alone():
    view, alone = pair(rock(), cross(rock())), view_of(rock())
    np.testing.assert_array_equal(view.pixels, alone.pixels)
    np.testing.assert_array_equal(view.crossed, cross(rock()))
    assert (view.box, view.mask, alone.crossed) == (alone.box, None, None)


def test_one_file_may_hold_both(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", [rock(), cross(rock())], photometric="rgb")
    view = read_both_lights([Source("a.tif", tmp_path / "a.tif")], RECIPE)
    np.testing.assert_array_equal(view.crossed, cross(view.pixels))


def test_a_larger_crossed_picture_takes_the_planes_size_and_lends_its_scale():
    view = pair(rock(), cv2.resize(cross(rock()), None, fx=2, fy=2, interpolation=0), um=1.5)
    np.testing.assert_array_equal(view.crossed, cross(rock()))
    assert view.pixel_size_um == 3


def test_what_is_left_out_of_one_light_is_left_out_of_both():
    plane, crossed = framed(rock()[20:-20, 20:-20], 0, 20), BOXED.drawn_on(cross(rock()))
    view = pair(plane, crossed)
    assert view.box == view_of(plane).box
    assert not view.mask[crop(changed(crossed, cross(rock())), view.box)].any()
    assert view.mask.mean() > 0.9
    np.testing.assert_array_equal(view.crossed[view.mask], cross(view.pixels)[view.mask])
    assert view.crossed.max() <= 127


@pytest.mark.parametrize(("others", "sizes"), [([], "480×360 pixels"), ([300], "300×360 pixels")])
def test_pictures_that_are_no_pair_are_refused(others, sizes):
    sources = [Source(f"{width}", rock()[:, :width]) for width in (480, *others)]
    with pytest.raises(UnreadableError, match=f"cannot be one field.*{sizes}"):
        read_both_lights(sources, RECIPE)
