import tracemalloc

import numpy as np
import pytest
from ct_formats import dicom_file
from drawn_series import grains

from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.readers.ct.find import find_scans
from microfacies.views.plugs.overview import PlugOverview


def find_source(path):
    (scan,) = find_scans(path).scans
    return Source("plug", scan)


@pytest.mark.parametrize(("axis", "order"), [("z", (0, 1, 2)), ("y", (1, 0, 2)), ("x", (1, 2, 0))])
def test_a_plug_looks_the_same_whichever_way_it_is_stored(axis, order):
    along = np.zeros((30, 40, 50), np.float32)
    along[5:25, 10:30, 15:45] = np.random.default_rng(0).uniform(100, 200, (20, 20, 30))
    plug = PlugOverview(Source("P", along.transpose(order)), axis, [5, 24], (15, 10, 30, 20))
    assert (plug.width, plug.height, plug.row, plug.ends) == (50, 40, 20, (-0.5, 29.5))
    assert plug.window == pytest.approx((100, 200), abs=2)
    assert np.array_equal(plug.read_slice(7), along[7])
    assert np.array_equal(plug.read_lengthwise(), along[:, 20])
    assert plug.pixel_size_um is None


def test_contrast_is_relative_to_the_rock_and_missing_voxels_are_black():
    volume = np.tile(np.float32([100, 200]), (3, 4, 2))
    plug = PlugOverview(Source("P", volume), "z", [0, 2], (0, 0, 4, 4))
    values = np.array([[np.nan, 0, 100, 150, 200, np.inf]])
    assert plug.draw(values, 16).tolist() == [[0, 0, 0, 128, 255, 255]]
    assert plug.draw(values, 16, -1, 1).tolist() == [[0, 0, 128, 191, 255, 255]]
    assert plug.draw(np.ones((40, 80)), 16).shape == (8, 16)


def test_a_given_pixel_size_says_nothing_of_the_distance_between_slices():
    plug = PlugOverview(Source("P", grains(), 12.5), "z", [0, 7], (0, 0, 48, 48))
    assert (plug.pixel_size_um, plug.is_to_scale) == (12.5, False)
    with pytest.raises(UnreadableError, match="P is smaller than when it was analysed"):
        PlugOverview(plug.source, "z", [0, 8], (0, 0, 48, 48))


def test_uneven_slices_are_drawn_where_they_lie(tmp_path):
    volume, millimetres = grains(10), [0, 1, 2, 3, 4, 5, 8, 11, 14, 17]
    for z, at in enumerate(millimetres):
        dicom_file(tmp_path / f"{z}.dcm", volume[z], 500, ImagePositionPatient=[0, 0, at])
    plug = PlugOverview(find_source(tmp_path), "z", [0, 9], (0, 0, 48, 48))
    assert plug.is_to_scale
    assert plug.positions.tolist() == [2 * at for at in millimetres]
    slices = np.repeat(range(10), [1, 1, 1, 1, 1, 2, 3, 3, 3, 3])
    assert np.array_equal(plug.read_lengthwise(), volume[slices, 24])


def test_a_long_scan_is_sampled_one_slice_at_a_time(tmp_path):
    volume = np.broadcast_to(np.arange(960, dtype=np.uint16)[:, None, None], (960, 100, 100))
    np.save(tmp_path / "plug.npy", volume)
    plug = PlugOverview(find_source(tmp_path), "z", [0, 959], (0, 0, 100, 100))
    tracemalloc.start()
    section = plug.read_lengthwise()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert section[:, 0].tolist() == list(range(1, 960, 3))
    assert peak < volume.nbytes / 20
