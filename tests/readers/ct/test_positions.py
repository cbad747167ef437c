import pydicom
import pytest
from ct_formats import dicom_file
from drawn_series import grains, views

from microfacies.errors import UnreadableError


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
