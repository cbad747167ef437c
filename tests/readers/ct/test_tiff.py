import numpy as np
import pytest
import tifffile
from ct_formats import WRITERS, load, open_only, rock
from numpy.testing import assert_array_equal

from microfacies.errors import UnreadableError


@pytest.mark.parametrize(
    ("per_unit", "unit", "um"),
    [
        *[(dpi, "INCH", None) for dpi in (1, 72, 96, 300)],
        (118.11, "CENTIMETER", None),
        (250, "NONE", None),
        (635, "INCH", 40),
    ],
)
def test_print_resolutions_are_no_voxel_size(per_unit, unit, um, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", rock()[0], resolution=(per_unit,) * 2, resolutionunit=unit)
    voxel = open_only(tmp_path).voxel
    assert (voxel and voxel.um) == um


def test_tiff_written_in_parts_with_a_thumbnail(tmp_path):
    with tifffile.TiffWriter(tmp_path / "plug.tif") as file:
        file.write(rock()[:5])
        file.write(rock()[5:])
        file.write(np.zeros((4, 4), np.uint8), subfiletype=1)
    assert_array_equal(load(tmp_path), rock())


def test_tiff_of_grey_saved_as_rgb(tmp_path):
    grey = rock().astype(np.uint8)
    tifffile.imwrite(tmp_path / "plug.tif", np.stack([grey] * 3, axis=-1))
    assert_array_equal(load(tmp_path), grey)


def test_tiff_with_mixed_pages(tmp_path):
    for pixels in (*rock()[:2], rock()[2, :9]):
        tifffile.imwrite(tmp_path / "plug.tif", pixels, append=True)
    with pytest.raises(UnreadableError, match=r"mixed slice sizes.*page 3 is 24x9"):
        load(tmp_path)


def test_hyperstack_is_refused(tmp_path):
    WRITERS["imagej"](rock((5, 2, 8, 8)), tmp_path, 30, axes="ZCYX")
    with pytest.raises(UnreadableError, match=r"hyperstack.*Export one channel"):
        load(tmp_path)
