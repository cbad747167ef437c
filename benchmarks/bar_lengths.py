"""How well scale bars are measured, and told apart by their lettering.

    python benchmarks/bar_lengths.py [COUNT]

Bars of many styles and sizes are drawn on synthetic rock. With MICROFACIES_DATA set, the bars of
the real sets are counted too.
"""

import io
import os
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import microfacies
from microfacies.synthetic.sections import TEXTURES, draw_section
from microfacies.views.fields.bar_match import group_codes
from microfacies.views.fields.overlays import find_overlays
from microfacies.views.fields.scale_bar import measure_bar

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from drawn_overlays import ScaleBar, framed

QUALITIES = (0, 90, 75)
LABELS = ("100 um", "200 um", "500 um", "50 um", "1 mm", "2 mm")
STYLES = {
    "white": ScaleBar("white"),
    "black": ScaleBar("black"),
    "coloured": ScaleBar("red"),
    "ticks": ScaleBar("white", ticks=True),
    "boxed": ScaleBar("black", "white"),
    "tinted box": ScaleBar("black", "#ffffff90"),
    "hollow": ScaleBar("black", "white", fill="hollow"),
    "chequered": ScaleBar("black", "white", fill="chequered"),
    "upright": ScaleBar("white", "black"),
    "caption strip": ScaleBar("white"),
}


@cache
def rock(number):
    return draw_section(list(TEXTURES)[number % len(TEXTURES)], number, fields=1)[0]


def choose(name, rng):
    """A bar of one style, at a random size, and the width of its picture."""
    bar = replace(
        STYLES[name],
        length=rng.uniform(0.1, 0.35),
        thickness=rng.choice(
            [0.012, 0.02] if STYLES[name].fill != "solid" else [0.003, 0.006, 0.012, 0.02]
        ),
        text_height=rng.uniform(0.02, 0.045),
        text_below=rng.random() < 0.3,
    )
    if name == "coloured":
        bar = replace(bar, ink=rng.choice(["red", "yellow", "blue", "lime"]))
    if name not in ("white", "black", "ticks", "hollow", "chequered"):
        bar = replace(bar, ticks=rng.random() < 0.3)
    return bar, int(rng.choice([480, 640, 1024, 1600, 3000], p=[0.3, 0.3, 0.2, 0.12, 0.08]))


def draw(name, bar, width, rng, quality):
    pixels = cv2.resize(
        rock(rng.integers(8)), (width, 3 * width // 4), interpolation=cv2.INTER_CUBIC
    )
    place = (rng.choice([0.03, 0.5, 0.97]), rng.choice([0.03, 0.97]))
    if name == "caption strip":
        pixels, place = framed(pixels, 0, 0, "TS-14"), (0.9, 1)
    pixels = replace(bar, place=place).drawn_on(pixels)
    pixels = np.ascontiguousarray(np.rot90(pixels)) if name == "upright" else pixels
    if quality:
        Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=quality)
        pixels = np.asarray(Image.open(buffer))
    return pixels


def measure(pixels):
    return measure_bar(pixels, find_overlays(pixels))


def measure_drawn(count):
    """Of `count` bars in each style, a third without loss and a third each at JPEG 90 and 75."""
    print("| Style | Within 2% | Not measured | Further off |")
    rng = np.random.default_rng(11)
    for name in STYLES:
        errors = []
        for number in range(count):
            drawn, width = choose(name, rng)
            if bar := measure(draw(name, drawn, width, rng, QUALITIES[number % 3])):
                errors.append(abs(bar.length / round(drawn.length * width) - 1))
        off = [f"{error:.1%}" for error in errors if error > 0.02]
        print(f"| {name} | {len(errors) - len(off)} | {count - len(errors)} | {', '.join(off)} |")


def tell_apart():
    """In each style, sets of 3 pictures of each label, on bars that are otherwise the same."""
    print("| Style | Labels | Rows | Rows that mix labels |")
    rng = np.random.default_rng(12)
    for name in STYLES:
        labels = rows = mixed = 0
        for quality in QUALITIES * 2:
            drawn, width = choose(name, rng)
            found = [
                (text, bar.code)
                for text in LABELS * 3
                if (
                    bar := measure(
                        draw(name, replace(drawn, text=text), min(width, 1024), rng, quality)
                    )
                )
            ]
            groups = group_codes([code for _, code in found]).values()
            labels += len({text for text, _ in found})
            rows += len(groups)
            mixed += sum(len({found[at][0] for at in group}) > 1 for group in groups)
        print(f"| {name} | {labels} | {rows} | {mixed} |", flush=True)


def count_real(data):
    for name in ("arab-d", "sycamore", "gulf", "pre-salt/images"):
        bars = microfacies.inspect(data / name, kind="thin-section", jobs=1).run["bars"]
        print(name, [(bar["images"], bar["pixels"]) for bar in bars])


if __name__ == "__main__":
    measure_drawn(int(sys.argv[1]) if sys.argv[1:] else 60)
    tell_apart()
    if "MICROFACIES_DATA" in os.environ:
        count_real(Path(os.environ["MICROFACIES_DATA"]))
