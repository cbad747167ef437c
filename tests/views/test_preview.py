"""What `inspect` shows of a source."""

import numpy as np
from drawn_scans import HEIGHT, ON_ROCK, RECIPE, SCAN, WIDTH, saved, source

from microfacies.views.preview import open_preview
from microfacies.views.view import resize


def test_a_scans_preview_tints_the_glass_and_not_the_rock(tmp_path):
    with open_preview(source(tmp_path / "a.tif", saved(SCAN), 2.0), RECIPE) as (preview, views):
        assert [view.index for view in views] == ON_ROCK
    assert (preview.shape, preview.scale) == ((WIDTH, HEIGHT), (2, "given"))
    shown = np.asarray(preview.thumbnails["12 of 27 tiles"]).astype(int)
    red, green, blue = shown[10, 10]
    assert min(red, blue) - green > 50
    assert (
        np.abs(shown - resize(resize(SCAN, WIDTH // 2, HEIGHT // 2), 240, 80))[32:76, 60:200].mean()
        < 5
    )
