import numpy as np
import pytest
from ct_formats import load
from drawn_series import grains, save
from numpy.testing import assert_array_equal

from microfacies.catalog.build import Layout, build_catalog
from microfacies.errors import UnreadableError
from microfacies.readers.ct.find import find_scans


@pytest.mark.parametrize(
    ("folder", "pattern"),
    [
        ("P1", "s{}.dcm"),
        ("P1", "s{}.bmp"),
        ("P1", "IM{}.dcm"),
        ("P1/DICOM", "{}.dcm"),
        ("P1_8bit", "{}.png"),
    ],
)
def test_one_reconstruction_in_two_formats_is_one_scan(folder, pattern, tmp_path):
    save(tmp_path / "P1", "s{}.tif", grains())
    save(tmp_path / folder, pattern, grains()[::-1] if "IM" in pattern else grains())
    found = find_scans(tmp_path)
    assert (len(found.scans), len(found.skipped), found.strays) == (1, 8, [])
    assert_array_equal(np.sort(load(tmp_path), axis=0), np.sort(grains(), axis=0))


def test_other_rock_under_the_same_name_is_no_twin(tmp_path):
    save(tmp_path / "P1", "s{}.tif", grains())
    np.save(tmp_path / "P1.npy", grains(seed=1))
    assert len(find_scans(tmp_path).scans) == 2
    save(tmp_path / "P1", "IM{}.dcm", grains(seed=1))
    with pytest.raises(UnreadableError, match=r"holds 2 series.*IM0\.dcm"):
        load(tmp_path / "P1")


def test_a_sheet_may_name_either_format(tmp_path):
    for folder, pattern in (("TIFF", "{}.tif"), ("PNG", "{}.png")):
        save(tmp_path / "data/P1" / folder, pattern, grains())
    (tmp_path / "plugs.csv").write_text("path,label\nP1/PNG,a")
    catalog = build_catalog(tmp_path / "data", tmp_path / "plugs.csv", Layout("ct"), True)
    assert catalog.specimens[0].sources[0].files[0].name == "0.png"
    assert catalog.skipped == (("P1/TIFF", "not in plugs.csv"),)
