"""Accuracy on `sycamore`, out of fold, when a scale bar is made to point at the wrong class.

    python benchmarks/scale_bars.py [texture] [mlp] [--masked-only]

The bar is drawn on one class's training images and on another class's test images. Each style takes
another pair of classes. The run with no masking shows what the bar would do if it were seen.
Any change to the training images also changes the fit by chance, so the second pair of figures
compares the same fit on test images with and without the bar.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from measuring import sycamore
from PIL import Image

import microfacies
from microfacies.views.view import Recipe

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from drawn_overlays import ScaleBar

STYLES = {
    "black on a white box": ScaleBar("black", "white", length=0.35, text_height=0.06),
    "white, with text": ScaleBar("white", length=0.3, thickness=0.025, place=(0.05, 0.95)),
    "black, with ticks": ScaleBar("black", thickness=0.006, ticks=True, place=(0.8, 0.8)),
    "yellow, with text": ScaleBar("yellow", text_height=0.05, text_below=True, place=(1, 0)),
}


def accuracies(sheet, training, tests, method, scratch):
    """Per image and per specimen, for one list of training paths and each list of test paths."""
    data, runs = scratch / "data", [[] for _ in tests]
    for fold in sorted(set(sheet.fold)):
        held = sheet.fold == fold
        sheet.assign(path=training)[~held].to_csv(scratch / "training.csv", index=False)
        model = microfacies.train(data, labels=scratch / "training.csv", method=method)
        for test, results in zip(tests, runs, strict=True):
            sheet.assign(path=test)[held].to_csv(scratch / "test.csv", index=False)
            results.append(microfacies.predict(model, data, labels=scratch / "test.csv"))
    return [shares_right(results) for results in runs]


def shares_right(results):
    tables = (pd.concat([getattr(r, name) for r in results]) for name in ("views", "specimens"))
    return np.array([100 * (table.predicted == table.label).mean() for table in tables])


def with_bar(sheet, label, number, bar, data):
    """The sheet's paths, with those of one class replaced by copies that have the bar."""
    paths = sheet.path.copy()
    for at in sheet.index[sheet.label == label]:
        pixels = np.asarray(Image.open(data / paths[at]))
        paths[at] = f"{paths[at]}.{number}.bmp"  # Without loss, so that only the bar differs.
        Image.fromarray(bar.drawn_on(pixels)).save(data / paths[at])
    return paths


def main(scratch, methods, maskings):
    folder, labels = sycamore()
    sheet, data = pd.read_csv(labels), scratch / "data"
    for path in sheet.path:
        (data / path).parent.mkdir(parents=True, exist_ok=True)
        (data / path).write_bytes((folder / path).read_bytes())
    classes = sorted(set(sheet.label))
    trials = {
        name: [with_bar(sheet, classes[(at + k) % len(classes)], at, bar, data) for k in (0, 1)]
        for at, (name, bar) in enumerate(STYLES.items())
    }
    for method in methods:
        for masked in maskings:
            # Training always masks, so the comparison has to reach inside.
            recipe = partial(Recipe, masks_overlays=masked)
            with mock.patch("microfacies.api.cross_validation.Recipe", recipe):
                (plain,) = accuracies(sheet, sheet.path, [sheet.path], method, scratch)
                print(method, "with masking" if masked else "with no masking")
                print("  no bar: {:.1f}% per image, {:.1f}% per specimen".format(*plain))
                for name, (training, test) in trials.items():
                    barred, bare = accuracies(sheet, training, [test, sheet.path], method, scratch)
                    line = "  {}: {:+.1f} and {:+.1f} points; with the same fit {:+.1f} and {:+.1f}"
                    print(line.format(name, *(barred - plain), *(barred - bare)), flush=True)


if __name__ == "__main__":
    named = [word for word in sys.argv[1:] if not word.startswith("-")]
    with tempfile.TemporaryDirectory() as temporary:
        maskings = [True] if "--masked-only" in sys.argv else [True, False]
        main(Path(temporary), named or ["texture", "mlp"], maskings)
