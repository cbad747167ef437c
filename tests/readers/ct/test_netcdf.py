import netCDF4
import numpy as np
import pytest
from ct_formats import WRITERS, load, open_only, rock
from numpy.testing import assert_array_equal

from microfacies.errors import UnreadableError


def test_anu_masks_the_outside_and_other_netcdf_does_not(tmp_path):
    volume = rock()
    volume[:, 0] = 65535
    masked = load(WRITERS["anu"](volume, tmp_path / "a", 30))
    assert_array_equal(masked, np.where(volume == 65535, np.nan, volume))
    assert_array_equal(load(WRITERS["geoslicer"](volume, tmp_path / "b", 30)), volume)


def test_netcdf_fill_value_is_masked(tmp_path):
    with netCDF4.Dataset(tmp_path / "plug.nc", "w") as file:
        file.createDimension("n", 2)
        file.createVariable("grey", "i2", ("n",) * 3, fill_value=-1)[0] = 5
    assert_array_equal(load(tmp_path)[:, 0, 0], [5, np.nan])


def test_a_missing_anu_block(tmp_path):
    (WRITERS["anu-blocks"](rock(), tmp_path, 30) / "block00000001.nc").unlink()
    with pytest.raises(UnreadableError, match="4 slices of an ANU volume of 7"):
        load(tmp_path)


def test_geoslicer_labels_are_a_segmentation(tmp_path):
    assert open_only(WRITERS["geoslicer"](rock(), tmp_path, 30), variable="pores").segmented


def test_anu_projections(tmp_path):
    with netCDF4.Dataset(WRITERS["anu"](rock(), tmp_path, 30), "a") as file:
        file.renameVariable("tomo", "proju16")
    with pytest.raises(UnreadableError, match="projections, not slices"):
        load(tmp_path)


@pytest.mark.parametrize("name", ["anu", "geoslicer"])
def test_netcdf_under_an_accented_path_is_not_opened_by_name(name, tmp_path, monkeypatch):
    import netCDF4

    WRITERS[name](rock((7, 40, 48)), tmp_path / "plain", 30)
    folder, dataset = (tmp_path / "plain").rename(tmp_path / "lâmina 岩"), netCDF4.Dataset

    def as_on_windows(path, **options):
        return dataset(str(path).encode().decode("latin-1"), **options)

    monkeypatch.setattr(netCDF4, "Dataset", as_on_windows)
    assert_array_equal(load(folder), rock((7, 40, 48)))
