"""The pictures that the files in `stored/` were made from."""

from pathlib import Path

import numpy as np
from PIL import Image

STORED = Path(__file__).parent / "stored"


def write_checks(folder):
    """0.bmp to 9.bmp: fine checks for an even number, coarse for an odd one, alike on any CPU."""
    folder.mkdir(parents=True)
    y, x, channel = np.ogrid[:120, :160, :3]
    for n in range(10):
        side = (3, 12)[n % 2] + n // 4
        ripple = (x * x * (n + 3) + y * (n + 7) * x + 31 * channel) % 53
        pixels = 60 + 90 * ((x // side + y // side) % 2) + ripple
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{n}.bmp")
    rows = (f"{n}.bmp,A-1,{100 + n},{'yes' if n else 'no'}" for n in range(10))
    (sheet := folder.with_suffix(".csv")).write_text(
        "\n".join(["path,well,Depth (m),answer", *rows])
    )
    return sheet
