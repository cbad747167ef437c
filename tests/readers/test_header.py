import numpy as np
import tifffile

from microfacies.readers.header import read_header


def test_a_header_is_parsed_again_only_when_its_file_changes(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.zeros((20, 30), np.uint8))
    assert read_header(path) is read_header(path)
    tifffile.imwrite(path, np.zeros((20, 40), np.uint8))
    assert read_header(path).width == 40
