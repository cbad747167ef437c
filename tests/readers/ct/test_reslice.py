import numpy as np
import pytest
from ct_formats import WRITERS, open_only, rock
from numpy.testing import assert_array_equal

from microfacies.readers.ct.reslice import reslice
from microfacies.readers.ct.spacing import VoxelSize


@pytest.mark.parametrize("axis", ["y", "x"])
@pytest.mark.parametrize("name", ["imagej", "anu"])
def test_reslicing_takes_one_pass(name, axis, tmp_path):
    volume = open_only(WRITERS[name](rock(), tmp_path, 30))
    reads, read = [], volume.read
    volume.read = lambda z: reads.append(z) or read(z)
    sections = reslice(volume, axis, [1, 5, 19])
    expected = np.moveaxis(rock(), "zyx".index(axis), 0)[[1, 5, 19]]
    assert (sections.shape, sections.voxel.um) == (expected.shape, 30)
    assert_array_equal([sections.read(i) for i in range(3)], expected)
    assert reads == list(range(7))
    volume.close()


def test_resliced_pixels_that_are_not_square_have_no_size(tmp_path):
    volume = open_only(WRITERS["raw"](rock(), tmp_path, 30))
    volume.voxel = VoxelSize(30, "a log", between_slices_um=60)
    sections = reslice(volume, "y", [0])
    assert sections.voxel is None
    assert "30 by 60 µm" in sections.notes[0]
