import json

import h5py
import numpy as np
import pytest
from ct_formats import load, rock
from numpy.testing import assert_array_equal

from microfacies.errors import UnreadableError
from microfacies.readers.ct.hdf5 import Slabs


def test_slices_of_one_chunk_share_a_read_within_the_memory_limit():
    reads = []
    slabs = Slabs(lambda z: reads.append((z.start, z.stop)) or np.arange(99)[z], 10, 20 << 20)
    wanted = [1, 3, 5, 6, 9, 10, 2]
    assert [slabs.read(z) for z in wanted] == wanted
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
