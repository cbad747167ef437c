import doctest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from plain_features import plain_features
from scipy import ndimage
from skimage.morphology import convex_hull_image

from microfacies import MicrofaciesError, transformers
from microfacies.methods import features, white_areas
from microfacies.methods.features import NAMES, measure


def drawn(*rows):
    """# is white, . is black, and x is white but masked."""
    letters = np.array([list(row) for row in rows])
    grey = np.where(letters == ".", 0, 255).astype(np.uint8)
    return measure(grey, letters != "x" if "x" in letters else None).features


def picked(found, names):
    return [found[name] for name in names.split()]


@st.composite
def rocks(draw):
    """Mottled grey levels, from noise to broad patches, and a patchy mask."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = rng.integers(8, 160, 2)
    field = ndimage.gaussian_filter(rng.normal(size=shape), rng.uniform(0, 8))
    grey = 128 + 50 * field / field.std() + rng.normal(0, rng.uniform(1, 25), shape)
    patches = ndimage.gaussian_filter(rng.normal(size=shape), 3)
    return grey.clip(0, 255).astype(np.uint8), patches > np.quantile(patches, 0.2)


@pytest.mark.parametrize("module", [features, white_areas, transformers])
def test_the_docstrings_examples(module):
    failed, tried = doctest.testmod(module)
    assert (failed, tried > 0) == (0, True)


def test_a_picture_counted_by_eye():
    found = drawn(
        "###.....#.",
        "###......#",
        "###.......",
        "....#####.",
        "#...#.#.#.",
        "....#####.",
    )
    assert found["mode_share"] == 35 / 60
    assert picked(found, "white_areas white_pixels perimeter") == [4, 25, 21]
    areas = np.reshape([found[name] for name in NAMES[7:]], (4, 4))
    assert areas.tolist() == [[13, 5, 2, 0], [9, 3, 0, 0], [2, 2, 0, 0], [1, 1, 0, 0]]


def test_the_mode_reaches_eight_levels_each_way():
    assert features.mode_share(np.uint8([[91, 92, 100, 100, 108, 109]])) == 4 / 6
    assert features.mode_share(np.uint8([[0, 0, 8, 255]])) == 3 / 4


@pytest.mark.parametrize(
    ("row", "count"), [([0, 0, 50, 50], 0), ([0, 0, 51, 51], 5), ([51, 51, 0, 0], 0)]
)
def test_an_edge_must_pass_200_and_lie_in_grey(row, count):
    assert measure(np.tile(np.uint8(row), (5, 1))).features["grey_edges"] == count


def test_a_large_area_has_over_150_pixels():
    found = drawn("#" * 150 + ".", "." * 151, "#" * 151)
    assert picked(found, "large_areas large_pixels white_areas") == [1, 151, 2]


@pytest.mark.parametrize(
    ("hole", "counts"), [(99, [1, 0]), (100, [0, 0]), (1000, [0, 0]), (1001, [0, 1])]
)
def test_the_limits_of_deficiencies(hole, counts):
    found = drawn("#" * (hole + 2), f"#{'.' * hole}#", "#" * (hole + 2))
    assert picked(found, "small_deficiencies_1 large_deficiencies_1") == counts


def test_deficiencies_do_not_join_at_corners():
    assert drawn("####", "#.##", "##.#", "####")["small_deficiencies_1"] == 2


def test_equal_areas_come_in_reading_order():
    found = drawn("....#", "##..#")
    assert picked(found, "length_1 length_2") == [1, 2]


def test_a_mask_is_no_area_perimeter_or_deficiency():
    found = drawn("xxxxxx", "####..", "#x##..", "####..")
    assert found["mode_share"] == 11 / 17
    assert picked(found, "white_pixels perimeter small_deficiencies_1") == [11, 3, 0]


def test_a_masks_border_is_no_edge():
    assert drawn(*["....xx"] * 4)["grey_edges"] == 0 < drawn(*["....##"] * 4)["grey_edges"]


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (40, 40)])
@pytest.mark.parametrize("tone", [0, 128, 255])
def test_one_tone_has_nothing_white(shape, tone):
    assert [*measure(np.full(shape, tone, np.uint8)).features.values()] == [1] + [0] * 22


def test_no_rock_gives_zeros():
    assert set(drawn("xx", "xx").values()) == {0}


@given(rocks())
def test_all_agree_with_scikit_image(rock):
    grey, mask = rock
    for pair in ((grey, None), (grey, mask), (grey[:1], None), (grey.T[::-1], mask.T[::-1])):
        assert [*measure(*pair).features.values()] == plain_features(*pair)


@given(rocks())
def test_hulls_agree_with_scikit_image_pixel_for_pixel(rock):
    for area in measure(rock[0]).largest:
        padded = np.pad(area.inside, 2)
        assert (white_areas.convex_hull(padded) == convex_hull_image(padded)).all()


@given(rocks())
def test_masked_values_change_nothing(rock):
    grey, mask = rock
    assert measure(grey, mask).features == measure(np.where(mask, grey, ~grey), mask).features


def test_real_rock_agrees_with_scikit_image(real_data):
    for path in sorted(real_data.glob("dunham-four/*/*.jpg"))[::15]:
        grey = np.asarray(Image.open(path).convert("L"))
        assert [*measure(grey).features.values()] == plain_features(grey)


def test_other_arrays_are_refused():
    with pytest.raises(MicrofaciesError, match=r"float64 of shape \(2, 2\)"):
        measure(np.zeros((2, 2)))
    with pytest.raises(MicrofaciesError, match=r"bool of shape \(2, 2\)"):
        measure(np.zeros((2, 2), np.uint8), np.ones((3, 2), bool))
