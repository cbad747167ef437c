"""Specimens as they are once read: with names but unrelated pixels, or with drawn rock."""

from collections import defaultdict

import cv2
import numpy as np

from microfacies.catalog.specimen import Source, Specimen
from microfacies.embedding.extract import Extracted, ViewRecord
from microfacies.views.quality import Quality
from microfacies.views.view import Recipe, View

RNG = np.random.default_rng(0)


def item(name, paths, label, well=None):
    def record(path):
        signs = RNG.choice([-1, 1], 256).astype(np.int8).tobytes().hex()
        return ViewRecord(path, 0, (0, 0, 9, 9), Quality(9, 1, 0), False, None, signs, signs)

    specimen = Specimen(name, (), label, named=name != paths[0], group=well)
    return Extracted(specimen, [record(path) for path in paths])


def as_files(paths, labels):
    return [item(path, [path], label) for path, label in zip(paths, labels, strict=True)]


def as_folders(paths):
    folders = defaultdict(list)
    for path in paths:
        folders["/".join(path.split("/")[:2])].append(path)
    return [item(name, files, name.split("/")[0]) for name, files in folders.items()]


def rock(seed, shape=(150, 200), grain=1.5):
    noise = np.random.default_rng(seed).standard_normal(shape, np.float32)
    mottle = cv2.GaussianBlur(noise, (0, 0), grain)
    return 128 + 30 * mottle / mottle.std()


def view(pixels, mask=None):
    return View(pixels.clip(0, 255).astype(np.uint8), (0, 0, *pixels.shape[1::-1]), mask=mask)


def items(*pictures, label="A"):
    found = []
    for at, each in enumerate(pictures):
        source = Source(f"IMG_{label}{at:04}.jpg", each)
        shown = each if isinstance(each, View) else view(each)
        record = ViewRecord.of(shown, source, Recipe("thin-section"), True)
        found.append(Extracted(Specimen(source.name, (), label), [record]))
    return found
