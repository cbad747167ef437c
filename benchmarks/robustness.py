"""Accuracy on `sycamore`, out of fold, with the test specimens disturbed.

    python benchmarks/robustness.py

Training sees copies with each kind of disturbance, drawn by other code, but for the last two.
"""

import io
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import sycamore
from PIL import Image, ImageChops, ImageEnhance, ImageFilter, ImageOps

import microfacies


def relit(image, rng):
    gamma, gains = rng.uniform(0.7, 1.4), rng.uniform(0.8, 1.2) * rng.uniform(0.85, 1.15, 3)
    return (255 * (np.asarray(image) / 255) ** gamma * gains).round().clip(0, 255).astype(np.uint8)


def compressed(image, _):
    image.save(buffer := io.BytesIO(), "JPEG", quality=20)
    return Image.open(buffer)


def noisy(image, rng):
    pixels = np.asarray(image)
    return (pixels + rng.normal(0, 8, pixels.shape)).round().clip(0, 255).astype(np.uint8)


def unevenly_lit(image, rng):
    """Off centre, from 110% at the brightest to 50% in the far corner."""
    y, x = np.ogrid[-1 : 1 : image.height * 1j, -1 : 1 : image.width * 1j]
    down, across = rng.uniform(-0.6, 0.6, 2)
    away = (y - down) ** 2 + (x - across) ** 2
    light = 1.1 - 0.6 * away[..., None] / away.max()
    return (np.asarray(image) * light).round().clip(0, 255).astype(np.uint8)


def fringed(image, _):
    red, green, blue = image.split()
    return Image.merge("RGB", (ImageChops.offset(red, 1, 0), green, ImageChops.offset(blue, -1, 0)))


#: Each with its number of random draws.
DISTURBANCES = {
    "none": (lambda image, _: image, 1),
    "relit": (relit, 3),
    "turned by 90°": (lambda image, _: image.rotate(-90, expand=True), 1),
    "blur, sigma 1 pixel": (lambda image, _: image.filter(ImageFilter.GaussianBlur(1)), 1),
    "JPEG quality 20": (compressed, 1),
    "noise, sigma 8 levels": (noisy, 1),
    "saturation ×0.6": (lambda image, _: ImageEnhance.Color(image).enhance(0.6), 1),
    "sharpened": (lambda image, _: image.filter(ImageFilter.UnsharpMask(2, 150, 0)), 1),
    "uneven light": (unevenly_lit, 3),
    "denoised, 3×3 median": (lambda image, _: image.filter(ImageFilter.MedianFilter(3)), 1),
    "colour fringes": (fringed, 1),
    "16 levels a channel": (lambda image, _: ImageOps.posterize(image, 4), 1),
}


def main(scratch):
    folder, labels = sycamore()
    sheet, runs = pd.read_csv(labels), defaultdict(list)
    for fold, test in sheet.groupby("fold"):
        sheet[sheet.fold != fold].to_csv(scratch / "training.csv", index=False)
        model = microfacies.train(folder, labels=scratch / "training.csv")
        truth = dict(zip(test.specimen, test.label, strict=True))
        for name, (disturb, draws) in DISTURBANCES.items():
            for draw in range(draws):
                # One seed a specimen: its fields share a lamp.
                data = {
                    specimen: [
                        np.asarray(
                            disturb(
                                Image.open(folder / path),
                                np.random.default_rng([draw, rows.index[0]]),
                            )
                        )
                        for path in rows.path
                    ]
                    for specimen, rows in test.groupby("specimen")
                }
                runs[name].append(microfacies.predict(model, data, labels=truth))
    for name, results in runs.items():
        views, specimens = (
            pd.concat([getattr(r, table) for r in results]) for table in ("views", "specimens")
        )
        per_image = (views.predicted == views.label).mean()
        right, accepted = specimens.predicted == specimens.label, specimens.status == "accepted"
        print(
            f"{name}: {per_image:.1%} per image, {right.mean():.1%} per specimen; "
            f"{accepted.mean():.1%} accepted, of which {1 - right[accepted].mean():.1%} are wrong "
            f"({(accepted & ~right).sum()} of {accepted.sum()}); "
            f"{(specimens.status == 'unfamiliar').mean():.1%} unfamiliar; "
            f"{specimens.reason.str.contains('magnif').sum()} taken for another magnification"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
