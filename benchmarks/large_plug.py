"""Time `predict` on a synthetic 1000×1000×1000 uint16 plug, beside the plain way.

    python benchmarks/large_plug.py

It writes 4 GB to the temporary folder. The files are then in the system's cache for both sides,
which favours the plain way, because that reads every slice.
"""

import tempfile
from pathlib import Path

import numpy as np
import tifffile
import usual_way
from measuring import command, process

import microfacies
from microfacies.synthetic.files import Order, write_plug
from microfacies.synthetic.plugs import LITHOLOGIES, draw_plug


def long_plug(path, count, side):
    """A short plug's inner slices, to and fro. Each gets its own pixel, so none is a cache hit."""
    made = draw_plug("Spherulite", 1, (40, side, side))
    inner = made.volume[14:26]

    def slices():
        for z in range(count):
            pixels = inner[abs(z % 22 - 11)].copy()
            pixels[side // 2, side // 2] += z % 997
            yield pixels

    tifffile.imwrite(
        path,
        slices(),
        shape=(count, side, side),
        dtype=np.uint16,
        imagej=True,
        resolution=(1 / made.voxel_um,) * 2,
        metadata={"axes": "ZYX", "unit": "um"},
    )
    return path


def main(scratch):
    # The model's scale follows its training plugs, so these are as wide as the large one.
    for seed, label in enumerate(LITHOLOGIES * 3):
        write_plug(Order(scratch / "plugs" / label / f"P{seed}", label, seed), (12, 1000, 1000))
    for method in ("texture", "cnn-spp"):
        microfacies.train(
            scratch / "plugs", scratch / method, method=method, slices=2, max_epochs=1
        )

    def ours(method, path):
        return min(
            command("predict", scratch / method, path, "--slices", 100, "-o", scratch / "out")
            for _ in range(3)
        )

    large = long_plug(scratch / "large.tif", 1000, 1000)
    plain, memory = min(process(usual_way.__file__, "plug", large) for _ in range(2))
    print(f"The plain way: {plain:.1f} s and {memory:.0f} MB")
    for method in ("texture", "cnn-spp"):
        seconds, memory = ours(method, large)
        print(f"{method}: {seconds:.2f} s and {memory:.0f} MB: {plain / seconds:.1f}×")
    for count in (1000, 10_000):
        seconds, memory = ours("texture", long_plug(scratch / "long.tif", count, 320))
        print(f"texture, {count} slices of 320×320: {seconds:.2f} s and {memory:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
