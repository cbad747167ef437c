import numpy as np
import pytest
import tifffile
from ct_formats import load
from drawn_series import grains, save, views
from numpy.testing import assert_array_equal
from scipy.ndimage import rotate

from microfacies.errors import UnreadableError
from microfacies.readers.ct.projections import shows_projections
from microfacies.readers.ct.volume import Volume
from microfacies.synthetic.plugs import draw_plug


@pytest.fixture(scope="module")
def scanned():
    return draw_plug("Grainstone", 0, (48, 64, 64)).volume


@pytest.mark.parametrize(
    "name", ["P1/proj_{}.tif", "P1/a_Projection{}.tif", "P1/projections/{}.tif"]
)
def test_projections_are_known_by_their_names(name, tmp_path):
    folder, _, pattern = name.rpartition("/")
    save(tmp_path / folder, pattern, grains())
    save(tmp_path / folder, "flat{}.tif", grains(2))
    with pytest.raises(UnreadableError, match="10 projections, not slices, going by their names"):
        load(tmp_path)
    save(tmp_path / "P1/recon", "{}.tif", grains(seed=1))
    assert_array_equal(load(tmp_path), grains(seed=1))


@pytest.mark.parametrize("name", ["Proj7_{}.tif", "project_{}.tif", "proj_rec{}.tif"])
def test_slices_of_a_project_are_slices(name, tmp_path):
    save(tmp_path / "proj", name, grains())
    assert_array_equal(load(tmp_path), grains())


@pytest.mark.parametrize("turn", [180, 360])
def test_projections_are_known_by_their_pixels(turn, scanned, tmp_path):
    angles = np.arange(16) * turn / 16
    rays = np.array([rotate(scanned, a, (1, 2), False, order=1).sum(axis=1) for a in angles])
    counts = np.random.default_rng(0).poisson(5000 * np.exp(-2.0 * rays / rays.max()))
    assert shows_projections(Volume.of(rays))
    assert shows_projections(Volume.of(counts.mT))
    tifffile.imwrite(tmp_path / "P1.tif", counts.astype(np.uint16), photometric="minisblack")
    with pytest.raises(UnreadableError, match=r"projections, not slices\. Reconstruct"):
        views(tmp_path)


def test_slices_are_not_taken_for_projections(scanned):
    rows, columns = np.mgrid[-32:32, -80:80]
    cupped = (rows**2 + columns**2) / 1600 + np.random.default_rng(0).normal(size=(8, 64, 160))
    for volume in (scanned, scanned.transpose(1, 0, 2), scanned.T, cupped + 100):
        assert not shows_projections(Volume.of(volume))
        assert not shows_projections(Volume.of(volume.max() - volume))
