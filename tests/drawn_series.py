"""Stacks of grains, saved as a series of slices and read back."""

import numpy as np
from ct_formats import dicom_file
from PIL import Image
from scipy.ndimage import gaussian_filter

from microfacies.catalog.specimen import Source
from microfacies.readers.ct.find import find_scans
from microfacies.views.reading import read_views
from microfacies.views.view import Recipe


def grains(count=8, seed=0):
    """All rock, and each slice is like the next."""
    grey = gaussian_filter(np.random.default_rng(seed).normal(size=(count, 48, 48)), 1.5)
    return (30_000 + 5_000 * grey / grey.std()).astype(np.uint16)


def save(folder, pattern, volume):
    folder.mkdir(parents=True, exist_ok=True)
    for z, pixels in enumerate(volume):
        path = folder / pattern.format(z)
        if path.suffix == ".dcm":
            dicom_file(path, pixels, 30, ImagePositionPatient=[0, 0, z])
        else:
            Image.fromarray(pixels if path.suffix == ".tif" else (pixels >> 8).astype("u1")).save(
                path
            )


def views(path, **recipe):
    (scan,) = find_scans(path).scans
    return list(read_views(Source("plug", scan), Recipe("ct", **recipe)))
