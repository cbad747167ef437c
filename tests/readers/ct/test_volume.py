import h5py
import numpy as np
import pydicom
import pytest
from ct_formats import WRITERS, dicom_file, open_only, rock
from drawn_series import grains, views
from numpy.testing import assert_array_equal

from microfacies.errors import UnreadableError
from microfacies.readers.ct.volume import MAX_SLICES, Volume, reslice
from microfacies.readers.units import VoxelSize


@pytest.mark.parametrize(
    ("within", "over"),
    [
        ((MAX_SLICES, 100, 100), (MAX_SLICES + 1, 100, 100)),
        ((2, 13_000, 13_000), (2, 14_000, 14_000)),
        ((10_000, 10_000, 10_000), (10_001, 10_000, 10_000)),
    ],
)
def test_a_volume_past_the_limits_is_refused_from_its_header(within, over, tmp_path):
    for name, shape in (("within.h5", within), ("over.h5", over)):
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("grey", shape, np.uint16, chunks=(1, 64, 64))
    volume = open_only(tmp_path / "within.h5")
    volume.close()
    assert volume.shape == within
    with pytest.raises(
        UnreadableError, match=r"over\.h5: is .* voxels, over the limit.*crop or bin"
    ):
        open_only(tmp_path / "over.h5")


def test_an_array_is_a_volume_in_native_byte_order():
    volume = Volume.of(np.arange(24, dtype=">u2").reshape(2, 3, 4))
    assert (volume.shape, volume.read(1).dtype, volume.read(1)[0, 0]) == ((2, 3, 4), "=u2", 12)
    with pytest.raises(UnreadableError, match=r"shape \(5,\) is not a scan"):
        Volume.of(np.zeros(5))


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


@pytest.mark.parametrize("as_frames", [False, True])
def test_uneven_slices_are_chosen_by_position(as_frames, tmp_path):
    places = [*range(24), *range(24, 97, 8)]
    volume = grains(97)[places]
    if as_frames:
        groups = [pydicom.Dataset() for _ in places]
        for group, z in zip(groups, places, strict=True):
            group.PlanePositionSequence = [pydicom.Dataset()]
            group.PlanePositionSequence[0].ImagePositionPatient = [0, 0, -z]
        dicom_file(tmp_path / "a.dcm", volume, 30, PerFrameFunctionalGroupsSequence=groups)
    for z, pixels in zip(places, () if as_frames else volume, strict=False):
        dicom_file(tmp_path / f"{z}.dcm", pixels, 30, ImagePositionPatient=[0, 0, z])
    for slices, expected in ((100, range(0, 97, 8)), (3, (0, 48, 96)), (1, (48,))):
        assert [places[view.index] for view in views(tmp_path, slices=slices)] == list(expected)
    with pytest.raises(UnreadableError, match="1 to 8 mm apart, so sections along y"):
        views(tmp_path, axis="y")


def test_one_hole_in_a_series_does_not_thin_the_rest(tmp_path):
    for z, pixels in zip([*range(10), *range(40, 50)], grains(20), strict=True):
        dicom_file(tmp_path / f"{z}.dcm", pixels, 30, ImagePositionPatient=[0, 0, z])
    assert len(views(tmp_path)) == 20
