import gzip

import pytest
from ct_formats import WRITERS, edit, load, open_only, rock
from numpy.testing import assert_array_equal

from microfacies.errors import UnreadableError
from microfacies.readers.ct import flat


def test_a_bad_gzip_checksum(tmp_path):
    path = WRITERS["nifti-gzip"](rock((7, 99, 99)), tmp_path, 30)
    edit(path, path.read_bytes()[-8:], bytes(8))
    with pytest.raises(UnreadableError, match=r"plug\.nii\.gz: damaged"):
        load(path)


def test_nrrd_voxels_at_the_end_of_the_file(tmp_path):
    header = edit(WRITERS["nhdr"](rock(), tmp_path, 30), b"encoding", b"byte skip: -1\nencoding")
    (tmp_path / "plug.raw").write_bytes(b"a preamble" + rock().tobytes())
    assert_array_equal(load(header), rock())


def test_compressed_data_longer_than_its_header_says(tmp_path):
    header = edit(WRITERS["mhd"](rock(), tmp_path, 30), b"plug.raw", b"plug.raw.gz")
    (tmp_path / "plug.raw.gz").write_bytes(gzip.compress(rock().tobytes()))
    assert_array_equal(load(header), rock())
    with pytest.raises(UnreadableError, match="holds more than 24x19x7 uint16"):
        load(edit(header, b"24 20 7", b"24 19 7"))


def test_a_compressed_stream_starts_once_for_each_pass(tmp_path, monkeypatch):
    starts, inflate = [], flat.inflate
    monkeypatch.setattr(flat, "inflate", lambda *given: starts.append(1) or inflate(*given))
    volume = open_only(WRITERS["nifti-gzip"](rock(), tmp_path, 30))
    for z in (0, 2, 2, 6, 1, 5):
        volume.read(z)
    volume.close()
    assert len(starts) == 2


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
