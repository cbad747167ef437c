"""Pairs, overlaps and copies, found from the pixels of drawn rock."""

import cv2
import numpy as np
import pytest
from drawn_items import items, rock, view
from hypothesis import given, settings
from hypothesis import strategies as st

import microfacies
from microfacies.catalog.specimen import Source
from microfacies.embedding import copies, overlaps
from microfacies.embedding.groups import Identity, find_likeness, group_specimens
from microfacies.synthetic.plugs import draw_plug
from microfacies.synthetic.sections import TEXTURES, draw_section
from microfacies.views.fingerprint import (
    Relief,
    join_reliefs,
    restore_fingerprints,
    stack_sketches,
    take_fingerprint,
    thin_fingerprint,
)
from microfacies.views.reading import read_views
from microfacies.views.view import Recipe

SECTION = draw_section("Packstone", 1, fields=1, size=(480, 360))[0][..., 1]


def crossed(pixels, seed=0):
    """Under crossed polars each crystal has its own tone, and some detail is new."""
    tones = np.random.default_rng(seed).uniform(0.2, 1, (12, 16))
    crystals = cv2.resize(tones, pixels.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return crystals * (pixels + rock([seed, 1], pixels.shape)) / 2


def likeness(*pictures):
    return find_likeness([Identity.of(item) for item in items(*pictures)])


@settings(max_examples=20)
@given(st.integers(0, 90), st.integers(0, 120), st.integers(180, 270), st.integers(240, 360))
def test_fields_that_overlap_by_a_quarter_or_more_are_joined(y, x, height, width):
    found = likeness(SECTION[:180, :240], rock(0), SECTION[y : y + height, x : x + width])
    assert found.copies + found.overlaps == [(0, 2)]


def test_tiles_that_only_touch_are_not_joined():
    tiles = [SECTION[y : y + 180, x : x + 240] for y in (0, 180) for x in (0, 240)]
    assert likeness(*tiles) == ([], [])


def test_a_small_crop_is_joined_to_its_whole():
    assert likeness(SECTION, SECTION[101:250, 33:200]).overlaps == [(0, 1)]


@pytest.mark.parametrize(("shift", "degrees"), [(0, 0), (30, 0), (10, 3)])
def test_one_field_in_two_lights_is_a_pair_and_no_duplicate(shift, degrees):
    turned = cv2.warpAffine(SECTION, cv2.getRotationMatrix2D((170, 130), degrees, 1), (480, 360))
    other = crossed(turned[shift : shift + 240, shift : shift + 320])
    grouping = group_specimens(items(SECTION[:240, :320], rock(0), other), "thin-section")
    assert (grouping.duplicates, grouping.overlaps) == ([], [(0, 2)])
    assert grouping.groups.tolist() == [0, 1, 0]
    assert "1 kept with another that shows the same rock" in grouping.rule


def test_a_field_taken_again_is_no_duplicate_though_its_sketch_matches():
    shared = rock(0, grain=4) - 128
    one, other = (rock(seed, grain=0.7) + shared for seed in (1, 2))
    sketches = [stack_sketches([take_fingerprint(view(each))]) for each in (one, other)]
    assert copies.find_copies(*sketches)
    assert likeness(one, other) == ([], [(0, 1)])
    assert likeness(one, 0.8 * one) == ([(0, 1)], [])


def test_one_field_at_many_angles_of_the_polarisers_is_one_group():
    angles = [crossed(rock(0), 1) + 0.1 * rock(10 + at) for at in range(9)]
    groups = group_specimens(
        items(rock(0), *angles, *map(rock, range(1, 9))), "thin-section"
    ).groups
    assert groups.tolist() == [0] * 10 + list(range(1, 9))


def test_the_index_finds_them_with_few_checks_and_in_any_order(monkeypatch):
    monkeypatch.setattr(overlaps, "_MOST_IN_FULL", 0)
    fields = [rock(seed, (150, 300)) for seed in range(30)]
    others = [crossed(f[:, :200], at) if at < 10 else f[:, 100:] for at, f in enumerate(fields)]
    found = likeness(*(f[:, :200] for f in fields), *others)
    assert found == ([], [(at, at + 30) for at in range(30)])


def test_a_cameras_dust_and_pattern_join_nothing_and_hide_no_pair(monkeypatch):
    gain = 1 + (rock(99, grain=0.7) - 128) / 300
    for speck in np.random.default_rng(0).integers(0, 150, (15, 2)).tolist():
        cv2.circle(gain, speck, 3, 0.4, cv2.FILLED)
    fields = [gain * each for each in (*map(rock, range(12)), crossed(rock(0), 50))]
    assert likeness(*fields) == ([], [(0, 12)])
    monkeypatch.setattr(overlaps, "_CROWD", 99)
    assert len(likeness(*fields).overlaps) > 12


def test_a_shared_caption_or_masked_part_joins_nothing():
    one, other, mask = rock(0), rock(1), np.ones((150, 200), bool)
    one[128:144, 64:184] = other[128:144, 64:184] = rock(2, (16, 120))
    assert likeness(one, other) == ([], [])
    one[:, :50], other[:, :50], mask[:, :50] = rock(3, (150, 50)), rock(3, (150, 50)), False
    assert likeness(one, other).overlaps
    assert likeness(view(one, mask), view(other, mask)) == ([], [])


def test_synthetic_fields_and_odd_pictures_are_not_joined():
    fields = [f for texture in TEXTURES for f in draw_section(texture, 0, size=(160, 120))]
    odd = [np.full((90, 90), 7), np.full((90, 90), 9), rock(0, (16, 16)), rock(1, (46, 3000))]
    assert likeness(*fields, *odd) == ([], [])


def test_a_copy_of_a_scan_is_found_and_other_plugs_are_not():
    volumes = [draw_plug("Grainstone", seed, (24, 96, 96)).volume for seed in range(3)]
    members = []
    for volume in (*volumes, volumes[0][:, ::-1]):
        views = read_views(Source("plug", volume), Recipe("ct", slices=8))
        prints = tuple(take_fingerprint(each) for each in views)
        assert {len(each) for each in prints} == {256}
        members.append(Identity("", "", True, ("plug",), (str(len(members)),) * 8, prints))
    assert find_likeness(members) == ([(0, 3)], [])


def test_fingerprints_are_stored_whole_and_damage_is_refused():
    prints = [
        thin_fingerprint(take_fingerprint(view(each)))
        for each in (SECTION, rock(0, (20, 20)), rock(1))
    ]
    sketches, reliefs = stack_sketches(prints), join_reliefs(prints)
    assert restore_fingerprints(sketches, reliefs) == prints
    for damaged in (reliefs[:-1], reliefs[1:], reliefs[:0], np.tile(reliefs, 2)):
        with pytest.raises(ValueError, match="relief"):
            restore_fingerprints(sketches, damaged)


def test_a_model_keeps_a_third_of_each_relief(model_path, sections):
    kept = Relief.of(microfacies.load_model(model_path).training[0].fingerprints[0]).unpack_signs()
    path = sections / "Grainstone/TS-2/field-1.jpg"
    whole = Relief.of(
        take_fingerprint(next(read_views(Source("f", path), Recipe("thin-section"))))
    ).unpack_signs()
    assert np.count_nonzero(kept) == kept.size // 3
    assert np.array_equal(kept[kept != 0], whole[kept != 0])


def test_sorting_finds_the_copies_that_comparing_all_would(monkeypatch):
    rng = np.random.default_rng(0)
    known = rng.choice(np.int8([-1, 1]), (1500, 16, 16))
    new = np.rot90(known[:200], axes=(1, 2)) * rng.choice(
        np.int8([-1, 1]), (200, 16, 16), p=[0.14, 0.86]
    )
    sides = new.reshape(-1, 256), known.reshape(-1, 256)
    in_full = copies.find_copies(*sides)
    monkeypatch.setattr(copies, "_MOST_IN_FULL", 0)
    assert copies.find_copies(*sides) == in_full
    assert len(in_full) > 150
