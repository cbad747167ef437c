import pytest


@pytest.mark.parametrize(
    ("header", "unit", "typed", "um"),
    [
        ("pixel_size_um", "", "1,25", 1.25),
        ("pixel_size_um", "(µm/px)", "1.25 µm/px", 1.25),
        ("pixel_size_um", "", "650 nm", 0.65),
        ("pixel_size_um", "", "n.d.", None),
        ("pixel_size_um", "", "-999,25", None),
        ("Voxel size (mm)", "", "0,028", 28),
        ("Pixel size", "mm", "0.028", 28),
        ("Pixel size", "", "0.028", None),
    ],
)
def test_pixel_sizes(header, unit, typed, um, read):
    catalog = read(f"path;label;{header}\n;;{unit}\n007;A;{typed}")
    assert catalog.specimens[0].sources[0].pixel_size_um == um


def test_a_named_pixel_size_column_keeps_its_unit(read):
    catalog = read("path,label,Res [mm]\n007,A,0.028", pixel_size_um="res mm")
    assert catalog.specimens[0].sources[0].pixel_size_um == 28
