import gzip
import struct

import numpy as np
import pytest
from ct_formats import load, open_only, rock
from numpy.testing import assert_array_equal

from microfacies.errors import UnreadableError


def test_big_endian_nifti_2_with_scaling_in_two_gzip_members(tmp_path):
    header = bytearray(544)
    struct.pack_into(
        ">i8shh8q", header, 0, 540, b"n+2\0\r\n\x1a\n", 512, 16, 4, 24, 20, 7, *[1] * 4
    )
    struct.pack_into(">8dq2d", header, 104, 1, 30, 30, 30, 0, 0, 0, 0, 544, 2, -5)
    struct.pack_into(">i", header, 500, 3)
    path = tmp_path / "plug.nii.gz"
    path.write_bytes(gzip.compress(header) + gzip.compress(rock().astype(">u2").tobytes()))
    assert open_only(path).voxel.um == 30
    assert_array_equal(load(path), rock() * 2.0 - 5)


@pytest.mark.parametrize(("value", "message"), [(None, "pickled objects"), (1j, "not grey levels")])
def test_npy_holds_plain_numbers(value, message, tmp_path):
    np.save(tmp_path / "plug.npy", np.full((2, 2, 2), value))
    with pytest.raises(UnreadableError, match=message):
        load(tmp_path)
