"""Time `predict` on synthetic whole-section scans of three areas, up to 30,000×20,000 pixels.

    python benchmarks/whole_section.py

The scans have JPEG tiles and no pyramid, which is the slow case: finding the glass then takes a
pass over every pixel. It writes about 200 MB to the temporary folder.
"""

import csv
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from measuring import command

import microfacies
from microfacies.synthetic.files import Order, write_section
from microfacies.synthetic.sections import TEXTURES, draw_section

TILE = 256
SIZES = ((7_500, 5_000), (15_000, 10_000), (30_000, 20_000))


def write_scan(path, width, height):
    """Four equal beds, with glass all round. Tiles are cut at random, so none is a cache hit."""
    random = np.random.default_rng(width)
    beds = [draw_section(texture, 99, fields=1, size=(640, 480))[0] for texture in TEXTURES]
    glass = random.normal(240, 1.5, beds[0].shape).astype(np.uint8)

    def tiles():
        for y in range(0, height, TILE):
            for x in range(0, width, TILE):
                across, down = ((x + TILE / 2) / width - 0.05) / 0.9, (y + TILE / 2) / height
                on_rock = 0 <= across < 1 and 0.05 <= down < 0.95
                pixels = beds[int(4 * across)] if on_rock else glass
                top, left = random.integers(0, np.subtract(pixels.shape[:2], TILE))
                yield pixels[top : top + TILE, left : left + TILE]

    tifffile.imwrite(
        path,
        tiles(),
        shape=(height, width, 3),
        dtype=np.uint8,
        tile=(TILE, TILE),
        compression="jpeg",
        compressionargs={"level": 85},
        bigtiff=True,
        buffersize=16 << 20,
    )
    return path


def main(scratch):
    for seed, label in enumerate(TEXTURES * 4):
        write_section(Order(scratch / "sections" / label / f"S{seed}", label, seed))
    microfacies.train(scratch / "sections", scratch / "model")
    (scratch / "scans").mkdir()
    for width, height in SIZES:
        scan = write_scan(scratch / "scans" / f"{width}.tif", width, height)
        out = scratch / f"out-{width}"
        seconds, memory = command("predict", scratch / "model", scan, "-o", out)
        with (out / "views.csv").open(encoding="utf-8-sig") as file:
            tiles = len(list(csv.DictReader(file)))
        print(
            f"{width:,}×{height:,}: {tiles:,} tiles in {seconds:.1f} s and {memory:.0f} MB, "
            f"{seconds / (width * height / 1e8):.1f} s for each 100 megapixels"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
