"""Which pixel size wins, for every kind of view."""

import pytest
import tifffile
from drawn_scans import ROCK, SCAN, TILE

from microfacies.catalog.build import Layout, build_catalog
from microfacies.catalog.specimen import Source
from microfacies.readers.units import VoxelSize
from microfacies.synthetic.plugs import draw_plug
from microfacies.views.reading import estimate_extent, read_views
from microfacies.views.scale import BAR, OTHER_BAR, Scale, attach_scale, decide_scale
from microfacies.views.view import Recipe

STATED = VoxelSize(0.5, "a header")


@pytest.mark.parametrize("origin", [BAR, OTHER_BAR])
def test_a_bar_counts_only_where_the_file_states_nothing(origin):
    source = attach_scale(Source("field", ROCK), Scale(4, origin))
    assert decide_scale(source, STATED) == (0.5, "a header")
    assert decide_scale(source, None) == (4, origin)


def test_no_size_is_guessed():
    assert decide_scale(Source("field", ROCK), None) is None


@pytest.mark.parametrize("given", [None, 3.0])
@pytest.mark.parametrize("kind", ["field", "section", "ct"])
def test_the_users_size_wins_over_the_files(kind, given, tmp_path):
    path, stated = tmp_path / "a.ome.tif", {"PhysicalSizeX": 0.65, "PhysicalSizeY": 0.65}
    if kind == "ct":
        volume = draw_plug("Spherulite", 1, (12, 64, 64)).volume
        tifffile.imwrite(path, volume, metadata={"axes": "ZYX", **stated})
    else:
        pixels = SCAN if kind == "section" else ROCK[:64, :64]
        tifffile.imwrite(path, pixels, metadata=stated, **TILE)
    recipe = Recipe("ct" if kind == "ct" else "thin-section")
    (source,) = build_catalog(path, None, Layout(pixel_size_um=given), None).specimens[0].sources
    scale = next(read_views(source, recipe)).scale
    assert scale.um == estimate_extent(source, recipe).pixel_size_um == (given or 0.65)
    assert scale.origin == "given" if given else "a.ome.tif" in scale.origin
