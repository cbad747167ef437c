import random
from dataclasses import replace

import cv2
import numpy as np
import pytest
from drawn_overlays import (
    BOXED,
    ScaleBar,
    analysed,
    changed,
    compressed,
    framed,
    rock,
    view_of,
    vignetted,
)
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import microfacies
from microfacies.synthetic.sections import TEXTURES, draw_section


def is_left_out(bar, lossy=False):
    """Whether all of a drawn bar and its text is left out, and little else."""
    drawn = bar.drawn_on(rock())
    kept = analysed(compressed(drawn) if lossy else drawn)
    return kept[changed(drawn, rock())].mean() < 0.02 and kept.mean() > 0.9


def test_a_bar_and_its_text_are_left_out_and_little_else():
    """A few leave a letter or take a grain, and the font and the codec decide which."""
    rng, inks = random.Random(0), ("white", "black", "red", "yellow", "blue")
    boxes = [("black", "white"), ("white", "black"), ("black", "#ffffff90")]
    clean = 0
    for colours in [*((ink, None) for ink in inks), *boxes] * 10:
        sizes = rng.uniform(0.12, 0.35), rng.choice([0.006, 0.012, 0.02]), 0.04
        place = tuple(rng.choices([0, 0.05, 0.5, 0.8, 1], k=2))
        bar = ScaleBar(*colours, "1 mm", *sizes, rng.random() < 0.5, place=place)
        clean += is_left_out(bar, lossy=rng.random() < 0.5)
    assert clean >= 74


@pytest.mark.parametrize("box", ["white", "#ffffff90"])
def test_the_rim_of_a_box_at_the_edge_goes_with_it(box):
    assert is_left_out(ScaleBar("black", box, "1 mm", 0.25, 0.006, 0.04, True, place=(0, 0)))


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize(
    "overlay",
    [
        BOXED,
        ScaleBar("white"),
        ScaleBar("black", "white", "TS-104, 2315.5 m", length=0, place=(0, 0)),
    ],
)
def test_a_turned_grey_picture_loses_its_bar_too(overlay, turns):
    plain = rock()[..., 1]
    drawn = overlay.drawn_on(plain)
    kept = np.rot90(analysed(np.rot90(drawn, turns)), -turns)
    assert kept[changed(drawn, plain)].mean() < 0.02


@pytest.mark.parametrize("boxed", [False, True])
def test_a_chequered_bar_takes_its_box_and_text_with_it(boxed):
    drawn = rock().copy()
    if boxed:
        drawn[290:345, 199:460] = 255
    drawn[325:340, 203:420] = 0
    drawn[327:338, 205:310] = 255
    for text, x in (("0", 197), ("0.5 mm", 372)):
        cv2.putText(drawn, text, (x, 318), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (0, 0, 0), 2)
    assert analysed(drawn)[changed(drawn, rock())].mean() < 0.02


def test_a_bar_across_the_rim_of_a_round_field_hides_neither():
    drawn = BOXED.drawn_on(vignetted(rock(), 0, 180))
    kept = analysed(drawn)
    assert kept[changed(drawn, rock())].mean() < 0.01
    assert kept.mean() > 0.45


def test_over_exposed_shells_and_cement_are_rock():
    for texture in ("Packstone", "Grainstone"):
        for seed in range(3):
            assert analysed(cv2.convertScaleAbs(rock(texture, seed), alpha=1.7)).all()


@pytest.mark.parametrize("ink", ["white", "black", "red"])
@pytest.mark.parametrize(("text", "height"), [("Sample 12 PPL", 0.045), ("B", 0.08)])
def test_text_with_no_bar_is_left_out(ink, text, height):
    drawn = ScaleBar(ink, None, text, 0, text_height=height, place=(0.02, 0.02)).drawn_on(rock())
    kept = analysed(drawn)
    assert not kept[changed(drawn, rock())].any()
    assert kept.mean() > 0.95


@pytest.mark.parametrize("tone", [0, 255])
@pytest.mark.parametrize(("width", "caption"), [(3, ""), (60, ""), (0, "Well A-1, 2315.5 m, PPL")])
def test_frames_and_caption_strips_are_cropped(tone, width, caption):
    view = view_of(compressed(framed(rock(), tone, width, caption)))
    x, y, across, down = view.box
    assert view.mask is None
    assert view.pixels.shape[:2] == (down, across)
    assert width <= min(x, y) <= max(x, y) <= width + 3
    assert 0 <= width + 480 - (x + across) <= 3
    assert 0 <= width + 360 - (y + down) <= 3


@pytest.mark.parametrize("tone", [0, 255])
@pytest.mark.parametrize(("radius", "softness"), [(150, 1), (180, 15), (250, 3)])
def test_a_round_field_keeps_its_evenly_lit_part(tone, radius, softness):
    drawn = vignetted(rock(), tone, radius, softness)
    kept, dimmed = analysed(compressed(drawn)), changed(drawn, rock())
    assert kept[dimmed].mean() < 0.01
    assert kept[~dimmed].mean() > 0.88
    assert view_of(drawn).pixels.std() == pytest.approx(rock().std(), rel=0.2)


@pytest.mark.parametrize("texture", TEXTURES)
def test_plain_rock_is_untouched(texture):
    for seed in range(3):
        view = view_of(rock(texture, seed))
        assert view.mask is None
        assert np.array_equal(view.pixels, rock(texture, seed))


@pytest.mark.parametrize("colour", [(255, 255, 255), (0, 0, 0), (20, 140, 230)])
@pytest.mark.parametrize(
    "outline",
    [
        cv2.ellipse2Poly((400, 320), (70, 22), 0, 0, 360, 5),
        cv2.ellipse2Poly((470, 350), (110, 80), 0, 0, 360, 5),
        [(380, 280), (440, 280), (460, 330), (400, 330)],
        [(380, 280), (430, 280), (430, 330), (380, 330)],
        [(0, 300), (479, 300), (479, 306), (0, 306)],
        [(100, 300), (400, 321), (400, 326), (100, 305)],
        [(0, 0), (479, 0), (479, 40), (300, 22), (150, 50), (0, 30)],
    ],
    ids=["shell", "pore in a corner", "rhomb", "cube", "lamina", "fracture", "bare glass"],
)
def test_grains_pores_and_fractures_are_rock(outline, colour):
    pixels = cv2.fillPoly(rock().copy(), [np.array(outline)], colour, cv2.LINE_AA)
    assert analysed(pixels).all()


def test_a_bar_leaves_no_trace_in_the_pixels():
    one, other = (replace(BOXED, text=text).drawn_on(rock()) for text in ("1 mm", "200 um"))
    view = view_of(one)
    assert np.array_equal(view.pixels, view_of(other).pixels)
    assert np.array_equal(view.pixels[view.mask], rock()[view.mask])
    assert view.pixels[~view.mask].std() == pytest.approx(rock().std(), rel=0.4)


def test_an_older_recipe_sees_the_whole_picture():
    drawn = framed(BOXED.drawn_on(rock()), 255, 10)
    view = view_of(drawn, masks_overlays=False)
    assert np.array_equal(view.pixels, drawn)
    assert (view.box, view.mask) == ((0, 0, 500, 380), None)


@pytest.mark.parametrize("least_pixels", [None, 384 * 384])
def test_a_large_picture_gives_its_box_in_its_own_pixels(least_pixels, tmp_path):
    large = BOXED.drawn_on(cv2.resize(rock(), (2883, 2161), interpolation=cv2.INTER_CUBIC))
    Image.fromarray(framed(large, 255, 100)).save(tmp_path / "a.jpg", quality=90)
    view = view_of(tmp_path / "a.jpg", least_pixels=least_pixels)
    assert view.box == pytest.approx((108, 108, 2867, 2145), abs=16)
    assert 0.85 < view.mask.mean() < 0.97
    assert (view.to_grey() > 250).mean() < 0.002


def test_a_white_bar_does_not_darken_a_12_bit_picture():
    deep = np.round(rock() * (4095 / 255)).astype(np.uint16)
    deep[320:330, 300:440] = 65535
    view = view_of(deep)
    assert np.array_equal(view.pixels[view.mask], rock()[view.mask])


@given(
    arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.sampled_from([1, 3, 4]))),
    st.tuples(st.integers(16, 200), st.integers(16, 200)),
)
def test_any_pattern_of_blocks_gives_a_sound_view(blocks, size):
    blocks[0, 0] |= 1  # Something is visible.
    view = view_of(cv2.resize(blocks, size, interpolation=cv2.INTER_NEAREST))
    x, y, width, height = view.box
    assert view.pixels.shape[:2] == (height, width)
    assert 0 <= x < x + width <= size[0]
    assert 0 <= y < y + height <= size[1]
    assert view.mask is None or (view.mask.shape == (height, width) and view.mask.any())


def test_a_bar_does_not_give_the_class_away():
    """The two classes are the same rock, so only the bar could tell them apart."""
    fields = draw_section("Wackestone", 5, fields=40, size=(240, 180))
    labels = {f"s{at}": "ab"[at % 2] for at in range(24)}
    training = {
        name: [BOXED.drawn_on(field) if label == "a" else field]
        for (name, label), field in zip(labels.items(), fields, strict=False)
    }
    model = microfacies.train(training, labels=labels)

    def share_of_a(draw):
        data = {f"t{at}": [draw(field)] for at, field in enumerate(fields[24:])}
        return microfacies.predict(model, data).specimens.p_a.mean()

    assert abs(share_of_a(BOXED.drawn_on) - share_of_a(np.asarray)) < 0.15


def test_inspect_tells_and_shows_what_is_left_out(tmp_path):
    (data := tmp_path / "data").mkdir()
    Image.fromarray(framed(BOXED.drawn_on(rock()), 0, 10)).save(data / "a.png")
    Image.fromarray(rock("Mudstone")).save(data / "b.png")
    results = microfacies.inspect(data, tmp_path / "out")
    barred, plain = results.specimen_rows
    assert (barred["left_out"], plain["left_out"]) == ("frame; scale bar or text", None)
    assert 0.12 < barred["left_out_share"] < 0.2
    assert plain["left_out_share"] == 0
    assert sum("frame in 1, scale bar or text in 1" in note for note in results.run["notes"]) == 1
    page = np.asarray(Image.open(tmp_path / "out" / "contact-sheet.png")).astype(int)
    magenta = page[..., ::2].min(axis=2) - page[..., 1] > 60
    assert magenta[:, :255].sum() > 1500
    assert not magenta[:, 255:].any()


def test_real_bars_are_left_out_and_real_grains_are_not(real_data):
    for path in sorted((real_data / "arab-d").glob("*.PNG")):
        view = view_of(path)
        assert not view.mask[8:14, 20:50].any(), path.name
        assert view.mask[50:].all(), path.name
    for path in sorted((real_data / "gulf").glob("*/*.jpg"))[::4]:
        grey, view = np.asarray(Image.open(path))[-60:-15, -300:-40], view_of(path)
        has_box = (grey > 250).mean() > 0.35 and (grey < 8).mean() > 0.04
        assert (view.mask is not None) == has_box, path.name
