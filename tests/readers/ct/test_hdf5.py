import json

import h5py
import netCDF4
import numpy as np
import pytest
from ct_formats import WRITERS, load, open_only, rock
from numpy.testing import assert_array_equal

from microfacies.errors import UnreadableError
from microfacies.readers.ct.hdf5 import Slabs


def test_slices_of_one_chunk_share_a_read_within_the_memory_limit():
    reads = []

    class Dataset:
        """Slices of 20 MiB, of which each read gives one voxel: the slice's number."""

        shape, ndim, dtype = (99, 20, 1 << 20), 3, np.dtype("u1")

        def __getitem__(self, where):
            reads.append((where[0].start, where[0].stop))
            return np.arange(99).reshape(99, 1, 1)[where]

    slabs = Slabs(Dataset(), (0, 1, 2), chunks=(10, 5, 5))
    wanted = [1, 3, 5, 6, 9, 10, 2]
    assert [slabs.read(z).item() for z in wanted] == wanted
    assert reads == [(1, 6), (6, 10), (10, 15), (2, 7)]


def test_hdf5_with_several_volumes_asks(tmp_path):
    with h5py.File(tmp_path / "plug.h5", "w") as file:
        file["dry"], file["scans/wet"] = rock(seed=1), rock().astype(">u2")
    with pytest.raises(UnreadableError, match=r"several.*--variable.*dry, scans/wet"):
        load(tmp_path)
    with pytest.raises(UnreadableError, match=r'no 3D dataset "damp".*dry'):
        load(tmp_path, variable="damp")
    assert_array_equal(load(tmp_path, variable="/scans/wet"), rock(), strict=True)


@pytest.mark.parametrize(
    ("datasets", "message"),
    [
        ({"table": np.zeros((2, 2))}, "no 3D dataset"),
        ({"exchange/data": rock(), "exchange/theta": np.arange(7)}, "projections, not slices"),
    ],
)
def test_hdf5_without_slices(datasets, message, tmp_path):
    with h5py.File(tmp_path / "plug.h5", "w") as file:
        file.update(datasets)
    with pytest.raises(UnreadableError, match=message):
        load(tmp_path)


@pytest.mark.parametrize(
    ("axes", "tagged"), [("zyxc", False), ("tzyxc", False), ("czyx", False), ("txyzc", True)]
)
def test_hdf5_with_axes_of_one(axes, tagged, tmp_path):
    stored = rock()[None, ..., None].transpose(
        ["tzyxc".index(a) for a in dict.fromkeys(axes + "tc")]
    )
    with h5py.File(tmp_path / "plug.h5", "w") as file:
        file["exported_data"] = stored.reshape(stored.shape[: len(axes)])
        if tagged:
            tags = {"axes": [{"key": axis} for axis in axes]}
            file["exported_data"].attrs["axistags"] = json.dumps(tags)
        file["probabilities"] = np.zeros((7, 20, 24, 2))
    assert_array_equal(load(tmp_path), rock())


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
