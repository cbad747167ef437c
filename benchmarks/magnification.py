"""Train on one of `sycamore`'s objectives, and predict unseen specimens at each.

    python benchmarks/magnification.py [METHOD]

Each is done with the names, which state the objective, and with bare pixels. The fields are also
cut to their middle half and enlarged, which stands for 5X and 20X.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import sycamore
from PIL import Image

import microfacies

FOLDER, LABELS = sycamore()
SHEET = pd.read_csv(LABELS)


def fields(rows, zoom=1):
    """The specimens as arrays, at `zoom` times their magnification."""

    def read(path):
        with Image.open(FOLDER / path) as image:
            width, height = image.size
            box = (
                np.array([-width, -height, width, height]) / zoom / 2 + [width / 2, height / 2] * 2
            )
            return np.asarray(image.resize(image.size, Image.LANCZOS, tuple(box)))

    return {name: [read(path) for path in own.path] for name, own in rows.groupby("specimen")}


def report(title, table, truth):
    accepted, wrong = table.status == "accepted", table.predicted != table.specimen.map(truth)
    told = table.reason.fillna("").str.contains("magnification")
    print(
        f"{title}: of {len(table)}, {accepted.sum()} accepted ({(accepted & wrong).sum()} wrong); "
        f"{told.sum()} referred for their magnification",
        flush=True,
    )


def main(scratch, method="texture"):
    truth, unseen = SHEET.groupby("specimen").label.first(), SHEET.fold < 3
    of_files = SHEET.set_index("path").label
    at = {name: SHEET.path.str.contains(f"_{name}_", regex=False) for name in ("10X", "2.5X")}
    for own, is_own in at.items():
        SHEET[is_own & ~unseen].drop(columns="fold").to_csv(scratch / "training.csv", index=False)
        model = microfacies.train(FOLDER, labels=scratch / "training.csv", method=method)
        for other, is_other in at.items():
            rows = SHEET[is_other & unseen]
            rows.to_csv(scratch / "test.csv", index=False)
            named = microfacies.predict(model, FOLDER, labels=scratch / "test.csv")
            report(f"{own} model, {other}, named", named.specimens, truth)
            bare = microfacies.predict(model, fields(rows))
            report(f"{own} model, {other}, pixels only", bare.specimens, truth)
            alone = microfacies.predict(model, fields(rows.assign(specimen=rows.path)))
            report(f"{own} model, {other}, pixels of one image", alone.specimens, of_files)
            doubled = microfacies.predict(model, fields(rows, 2))
            report(f"{own} model, twice {other}, pixels only", doubled.specimens, truth)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), *sys.argv[1:])
