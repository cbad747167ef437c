"""How often a rare class is accepted under a wrong name, on crops of `purbeck`'s outlined grains.

python benchmarks/rare_classes.py
"""

import cv2
import numpy as np
import pandas as pd
from measuring import sycamore
from PIL import Image

import microfacies

KINDS = ("Peloid", "Ooid", "Broken ooid", "Intraclast")


def crops(folder):
    """Each grain's type, and a square a fifth wider than it, as 128×128 pixels."""
    types = pd.read_csv(folder / "grain-types.csv")
    for path in sorted((folder / "images").iterdir()):
        picture = Image.open(path).convert("RGB")
        numbers = np.asarray(Image.open(folder / "grains" / f"{path.stem}.png"))
        for grain in types[(types.image == path.stem) & types.type.isin(KINDS)].itertuples():
            x, y, width, height = cv2.boundingRect((numbers == grain.grain).astype(np.uint8))
            x, y, half = x + width // 2, y + height // 2, int(0.6 * max(width, height)) + 4
            square = picture.crop((x - half, y - half, x + half, y + half))
            if width:
                yield grain.type, np.asarray(square.resize((128, 128)))


if __name__ == "__main__":
    labels, images = zip(*crops(sycamore()[0].parent / "purbeck"), strict=True)
    results = microfacies.evaluate(list(images), labels=labels)
    table = results.specimens
    accepted, wrong = table.status == "accepted", table.predicted != table.label
    print(results.metrics[["count", "accuracy", "balanced_accuracy", "majority_baseline"]])
    print(f"Accepted: {accepted.mean():.1%}, of which {wrong[accepted].mean():.1%} are wrong")
    rare = table.label != "Peloid"
    print(f"Not peloids, but accepted wrongly: {(accepted & wrong)[rare].mean():.1%}")
