from functools import cache

import cv2
import numpy as np
import pytest

from microfacies.synthetic.grains import KINDS, RADIUS, draw_grain
from microfacies.synthetic.sections import (
    TEXTURES,
    MappedField,
    Phase,
    draw_mapped_section,
    draw_section,
)

SMALL = (240, 180)


@cache
def specimens(texture: str) -> list[list[MappedField]]:
    return [draw_mapped_section(texture, seed, fields=2, size=SMALL) for seed in range(8)]


def fields_of(texture: str) -> list[MappedField]:
    return [field for specimen in specimens(texture) for field in specimen]


def share(field: MappedField, phase: Phase) -> float:
    return float(np.mean(field.phases == phase))


def largest_cluster(field: MappedField) -> float:
    """The share of all grain area that lies in the largest body of touching grains."""
    _, labels = cv2.connectedComponents((field.phases == Phase.GRAIN).astype(np.uint8))
    areas = np.bincount(labels.ravel())[1:]
    return areas.max() / areas.sum()


@pytest.mark.parametrize("size", [(480, 360), (48, 48), (50, 200), (200, 50)])
@pytest.mark.parametrize("texture", ["Mudstone", "Packstone"])
def test_fields_are_rgb_of_the_size_asked(texture, size):
    (field,) = draw_section(texture, seed=0, fields=1, size=size)
    assert field.shape == (size[1], size[0], 3)
    assert field.dtype == np.uint8


@pytest.mark.parametrize("texture", TEXTURES)
def test_the_seed_decides_the_pixels(texture):
    first, second = draw_section(texture, seed=0, fields=2, size=SMALL)
    np.testing.assert_array_equal(first, specimens(texture)[0][0].pixels)
    np.testing.assert_array_equal(second, specimens(texture)[0][1].pixels)
    assert not np.array_equal(first, second)
    assert not np.array_equal(first, specimens(texture)[1][0].pixels)


def test_asking_for_fewer_fields_gives_the_first_ones():
    (only,) = draw_section("Wackestone", seed=3, fields=1, size=SMALL)
    np.testing.assert_array_equal(only, specimens("Wackestone")[3][0].pixels)


def test_ten_percent_of_grains_parts_mudstone_from_wackestone():
    assert 0.07 < max(share(field, Phase.GRAIN) for field in fields_of("Mudstone")) < 0.10
    assert min(share(field, Phase.GRAIN) for field in fields_of("Wackestone")) > 0.10


def test_wackestone_grains_float_in_mud():
    for field in fields_of("Wackestone"):
        assert share(field, Phase.MUD) > 0.55
        assert share(field, Phase.SPAR) == 0
        assert largest_cluster(field) < 0.3


@pytest.mark.parametrize("texture", ["Packstone", "Grainstone"])
def test_grain_supported_textures_have_a_framework(texture):
    assert all(0.5 < share(field, Phase.GRAIN) < 0.8 for field in fields_of(texture))
    assert np.median([largest_cluster(field) for field in fields_of(texture)]) > 0.7


def test_mud_parts_packstone_from_grainstone():
    assert all(share(field, Phase.MUD) > 0.08 for field in fields_of("Packstone"))
    assert all(share(field, Phase.MUD) == 0 for field in fields_of("Grainstone"))


def test_spar_is_clear_and_mud_is_dark():
    washed = [field for field in fields_of("Packstone") if share(field, Phase.SPAR) > 0.02]
    assert washed
    for field in washed:
        spar, mud = (field.pixels[field.phases == p].mean() for p in (Phase.SPAR, Phase.MUD))
        assert spar > 1.4 * mud


def test_colour_varies_between_specimens_more_than_within_one():
    tones = np.array(
        [
            [field.pixels[field.phases == Phase.MUD].mean(axis=0) for field in specimen]
            for specimen in specimens("Mudstone")
        ]
    )
    assert tones.mean(axis=1).std(axis=0).min() > 5 * tones.std(axis=1).mean()


@pytest.mark.parametrize("kind", KINDS)
def test_a_posed_grain_keeps_its_area_in_proportion(kind):
    grain = draw_grain(kind, np.random.default_rng(0))
    half = grain.pose(RADIUS / 2, degrees=50)
    assert half.outline.sum() == pytest.approx(grain.outline.sum() / 4, rel=0.1)


def test_an_unknown_texture_is_named_with_the_choices():
    with pytest.raises(ValueError, match=r'"Boundstone".*Mudstone, Wackestone'):
        draw_section("Boundstone", seed=0)


def test_a_field_too_small_is_refused():
    with pytest.raises(ValueError, match=r"47×100.*at least 48"):
        draw_section("Mudstone", seed=0, size=(47, 100))
