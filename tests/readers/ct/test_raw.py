import pytest
from ct_formats import load, open_only, rock
from numpy.testing import assert_array_equal

from microfacies.errors import UnreadableError


@pytest.mark.parametrize("dtype", [">u2", ">uint16"])
def test_raw_by_hints_which_outrank_the_name(dtype, tmp_path):
    path = tmp_path / "plug_9x9x9_uint8.raw"
    path.write_bytes(b"header" + rock().astype(">u2").tobytes())
    assert_array_equal(load(path, raw_shape=(24, 20, 7), raw_dtype=dtype, raw_offset=6), rock())


@pytest.mark.parametrize(
    ("name", "hints", "message"),
    [
        ("plug.raw", {}, "6,720 bytes.*no shape or dtype.*--raw-shape.*raw_shape"),
        ("plug_24x20x7.raw", {}, "gives no dtype. Give --raw-dtype"),
        ("plug_24x20x6_uint16.raw", {}, "has 6,720 bytes, but 24x20x6 uint16 needs 5,760"),
        ("plug_24x20x8_uint16.raw", {}, "cut short.*needs 7,680"),
        ("plug_24x20x7.raw", {"raw_dtype": "sixteen"}, '"sixteen" is not a type'),
        ("plug_24x20x7.raw", {"raw_dtype": "u9"}, "not a type"),
        ("plug_24x20x7_u16.raw", {"raw_offset": -2}, "raw-offset.*0 or more"),
    ],
)
def test_raw_is_never_guessed(name, hints, message, tmp_path):
    rock().tofile(tmp_path / name)
    with pytest.raises(UnreadableError, match=message):
        load(tmp_path, **hints)


def test_geoslicer_bin_is_a_segmentation(tmp_path):
    (tmp_path / "B1_BIN_0004_0003_0002_01000nm.raw").write_bytes(bytes(24))
    volume = open_only(tmp_path)
    assert (volume.shape, volume.segmented, volume.voxel.um) == ((2, 3, 4), True, 1)
