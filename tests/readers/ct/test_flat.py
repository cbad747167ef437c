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
