"""Small whole-section scans of known layout."""

import cv2
import numpy as np
import tifffile

from microfacies.catalog.specimen import Source
from microfacies.synthetic.sections import draw_section
from microfacies.views.reading import read_views
from microfacies.views.view import Recipe

RECIPE = Recipe("thin-section", tile_pixels=256)
WIDTH, HEIGHT = 2304, 768
TILE = {"tile": (256, 256), "photometric": "rgb"}


def rock(label="Packstone"):
    field = draw_section(label, 1, fields=1, size=(384, 256))[0]
    return np.pad(field, ((0, HEIGHT - 256), (0, WIDTH - 384), (0, 0)), "symmetric")


def even(tone, noise=0.0, fabric=0.0):
    """One tone, with a sensor's noise and with grains a few pixels across."""
    random = np.random.default_rng(0).standard_normal((2, 256, 256), np.float32)
    grains = cv2.GaussianBlur(random[1], (0, 0), 2)
    tile = (noise * random[0] + fabric * grains / grains.std())[..., None] + tone
    return np.tile((tile + 0.5).clip(0, 255).astype(np.uint8), (HEIGHT // 256, WIDTH // 256, 1))


def mounted(chip, glass):
    """Rock in columns 2 to 6 of 9, and in three quarters of column 7, of the lower two rows."""
    scan = glass.copy()
    scan[256:, 512:1984] = chip[256:, 512:1984]
    return scan


ROCK = rock()
SCAN = mounted(ROCK, even((240, 240, 238), 1))
ON_ROCK = [9 * row + column for row in (1, 2) for column in range(2, 8)]


def saved(pixels, **how):
    return lambda path: tifffile.imwrite(path, pixels, **TILE | how)


def source(path, write=None, um=None):
    if write:
        write(path)
    return Source(path.name, path, um)


def tiles_of(path, pixels, **how):
    return list(read_views(source(path, saved(pixels, **how)), RECIPE))
