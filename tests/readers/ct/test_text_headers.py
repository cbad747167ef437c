from ct_formats import WRITERS, load, open_only, rock
from numpy.testing import assert_array_equal


def test_nrrd_pairs_are_not_fields(tmp_path):
    path = WRITERS["nrrd-bzip2"](rock(), tmp_path, 30)
    pairs = b"\ntype:=core plug\nsizes:=a: b\nSegment0_ID:=pore\n\n"
    path.write_bytes(path.read_bytes().replace(b"\n\n", pairs, 1))
    assert_array_equal(load(path), rock())
    assert open_only(path).segmented
