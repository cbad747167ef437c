"""Dyed epoxy is left out round a chip, and stays in its pores."""

import io

import cv2
import numpy as np
import pytest
from drawn_overlays import ScaleBar, analysed, compressed, view_of
from drawn_scans import ON_ROCK, ROCK, WIDTH, even, mounted, saved, source, tiles_of
from PIL import Image

from microfacies.outputs.class_map import draw_class_map
from microfacies.views.fields.overlays import find_overlays
from microfacies.views.fields.scale_bar import measure_bar

BLUE, GLASS = (40, 130, 215), (238, 238, 236)
DYES = [BLUE, (45, 160, 125), (215, 60, 70), (240, 140, 185), (235, 215, 70)]
SIZE = np.s_[:600, :900]
CHIP = cv2.ellipse(np.zeros((600, 900), "u1"), (560, 300), (240, 190), 10, 0, 360, 1, -1) > 0


def draw_slide(dye):
    """A chip with a vug and small pores, in epoxy with bubbles, on a slide with a label."""
    slide = even(GLASS, 1)[SIZE].copy()
    slide[50:550, 230:850] = even(dye, 2)[50:550, 230:850]
    for x, y, radius in ((280, 100, 26), (800, 500, 14), (270, 480, 6)):
        cv2.circle(slide, (x, y), radius, GLASS, -1)
        cv2.circle(slide, (x, y), radius, (40, 40, 40), 3)
    cv2.rectangle(slide, (15, 20), (885, 580), (90, 90, 90), 3)
    slide[80:520, 40:190] = 215, 210, 200
    cv2.putText(slide, "TS-14", (45, 300), cv2.FONT_HERSHEY_SIMPLEX, 1.4, (20, 20, 20), 4)
    slide[CHIP] = ROCK[SIZE][CHIP]
    for x in range(400, 740, 30):
        cv2.circle(slide, (x, 230 + x % 140), 50 if x == 550 else 8, dye, -1)
    return slide


@pytest.mark.parametrize("dye", DYES)
def test_a_picture_of_a_slide_is_cropped_to_its_chip(dye):
    slide = compressed(draw_slide(dye))
    kept = analysed(slide)
    assert kept[CHIP].mean() > 0.94
    assert kept[~CHIP].mean() < 0.002
    assert kept[320:400, 520:580].all()
    assert view_of(slide).box == pytest.approx(cv2.boundingRect(CHIP.view("u1")), abs=15)
    assert "epoxy" in find_overlays(slide).names


def test_a_bar_beside_the_chip_is_still_measured():
    slide = even(BLUE, 2)[SIZE].copy()
    slide[CHIP] = ROCK[SIZE][CHIP]
    slide = ScaleBar("white", place=(0.02, 0.98)).drawn_on(slide)
    assert measure_bar(slide, find_overlays(slide)).length == pytest.approx(180, abs=1)
    assert analysed(slide)[CHIP].mean() > 0.96


def test_the_epoxy_beside_the_chip_is_no_bar():
    slide = even(GLASS, 1)[SIZE].copy()
    cv2.ellipse(slide, (520, 300), (350, 215), 0, 0, 360, BLUE, -1)
    slide[CHIP] = ROCK[SIZE][CHIP]
    assert find_overlays(slide).names == ["epoxy"]
    assert measure_bar(slide, find_overlays(slide)) is None


def test_a_field_keeps_the_epoxy_along_its_side_and_between_its_grains():
    field, grains = even(BLUE, 2)[SIZE].copy(), np.zeros((600, 900), "u1")
    for x in range(100, 900, 230):
        for y in range(80, 600, 220):
            cv2.circle(grains, (x, y), 85, 1, -1)
    for is_rock in (grains > 0, np.tri(600, 900, 400, bool)):
        assert find_overlays(np.where(is_rock[..., None], ROCK[SIZE], field)).slide is None


@pytest.mark.parametrize("dye", [BLUE, DYES[3]])
def test_a_scan_and_its_map_show_only_the_chip(tmp_path, dye):
    scan = cv2.resize(draw_slide(dye), None, fx=2.5, fy=2.5)
    chip = cv2.resize(CHIP.view("u1"), None, fx=2.5, fy=2.5) > 0
    kept = np.zeros_like(chip)
    for view in tiles_of(tmp_path / "a.tif", scan):
        x, y, width, height = view.box
        kept[y : y + height, x : x + width] |= True if view.mask is None else view.mask
    assert kept[~chip].mean() < 0.005
    assert kept[chip].mean() > 0.8
    assert kept[800:1000, 1300:1450].all()
    rows = [{"x": 0, "y": 0, "width": 2250, "height": 1500, "predicted": 1.0}]
    page = Image.open(io.BytesIO(draw_class_map(source(tmp_path / "a.tif", saved(scan)), rows, [])))
    painted = np.ptp(np.asarray(page.crop((10, 580, 810, 1113)).resize((900, 600))), axis=2) > 30
    assert np.mean(painted == CHIP) > 0.98


def test_blue_epoxy_need_not_surround_a_scanned_chip(tmp_path):
    views = tiles_of(tmp_path / "a.tif", mounted(ROCK, even(BLUE, 2)))
    assert [view.index for view in views] == ON_ROCK


@pytest.mark.parametrize("stain", [(230, 150, 170), (70, 150, 190), (200, 170, 90)])
def test_the_stained_half_of_a_section_is_rock(tmp_path, stain):
    scan = ROCK.copy()
    scan[:, : WIDTH // 2] = even(stain, 1, fabric=3)[:, : WIDTH // 2]
    assert [view.mask for view in tiles_of(tmp_path / "a.tif", scan)] == [None] * 27
