import pytest


@pytest.mark.parametrize(
    ("light", "spellings"),
    [
        (
            "plane",
            ["PPL", "pp", "P.P.L.", "Plane-polarised light", "parallel nicols", "//", "LPNA"],
        ),
        ("crossed", ["XPL", "x", "X-pol", "CPL", "XN", "cross polarized", "Crossed polars", "+"]),
        ("uv", ["UV"]),
        (None, ["", "-", "n/a"]),
    ],
)
def test_light(light, spellings, read):
    for typed in spellings:
        assert read(f"path,label,Light\n007,A,{typed}").specimens[0].sources[0].light == light
