import pytest

from microfacies.catalog.sheets.units import parse_size
from microfacies.readers.units import Spacing


@pytest.mark.parametrize(
    ("unit", "um"),
    [("nanometres", 0.002), ("Microns", 2), ("\u00b5m", 2), ("\u03bcm", 2), ("millimeter", 2000)],
)
def test_a_unit_means_the_same_in_a_file_and_in_a_sheet(unit, um):
    assert Spacing((2, 2), unit, "a header").judge()[0].um == um
    assert parse_size(f"2 {unit}", "pixel size", "") == um
    assert parse_size("2", f"Resolution ({unit})", "") == um
