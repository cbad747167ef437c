import numpy as np
import pytest
import tifffile

from microfacies import MicrofaciesError
from microfacies.transformers import DunhamFeatures, TextureEmbedding


def draw_plug(seed):
    """A cylinder of speckled rock in air, as (slices, rows, columns)."""
    rows, columns = np.ogrid[-48:48, -48:48]
    rock = np.random.default_rng(seed).integers(120, 220, (6, 96, 96), np.uint8)
    return rock * (rows**2 + columns**2 < 44**2)


@pytest.mark.parametrize("transformer", [DunhamFeatures(), TextureEmbedding()])
def test_a_plug_gives_one_row_from_its_array_or_its_file(transformer, tmp_path):
    plug, other = draw_plug(0), draw_plug(1)
    np.save(tmp_path / "a.npy", plug)
    tifffile.imwrite(tmp_path / "b.tif", plug, photometric="minisblack")
    rows = transformer.transform([plug, tmp_path / "a.npy", str(tmp_path / "b.tif"), other])
    assert [np.array_equal(row, rows[0]) for row in rows] == [True, True, True, False]
    with pytest.raises(MicrofaciesError, match=r"holds 2 scans\. Give one plug for each row"):
        transformer.transform([tmp_path])


def test_the_kind_overrules_what_a_file_looks_like(tmp_path):
    tifffile.imwrite(
        path := tmp_path / "pages.tif", pages := draw_plug(0), photometric="minisblack"
    )
    fields = DunhamFeatures(kind="thin-section", whole_image=True)
    np.testing.assert_allclose(fields.transform([path])[0], fields.transform(list(pages)).mean(0))
