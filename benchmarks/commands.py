"""Time every command and its Python call, on small input, usual input and ten times that.

    python benchmarks/commands.py

The images are crops of `gulf`'s tiles, on which no speed was tuned. It takes about six minutes.
"""

import subprocess
import sys
import tempfile
import urllib.request
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import command, process, seconds_of, sycamore
from PIL import Image

SIZES = (24, 300, 3000)


def collection(folder, count):
    """One image a specimen, in a well with a plug each half metre."""
    tiles = sorted((sycamore()[0].parent / "gulf").glob("*/*.jpg"))
    np.random.default_rng(0).shuffle(tiles)
    folder.mkdir()
    rows = []
    for number in range(count):
        turn, at = divmod(number, len(tiles))
        with Image.open(tiles[at]) as tile:
            tile.crop((20 * turn, 0, 20 * turn + 440, 370)).save(folder / f"{number}.jpg")
        rows.append((f"{number}.jpg", tiles[at].parent.name, "W-1", 1000 + number / 2))
    sheet = folder.with_suffix(".csv")
    pd.DataFrame(rows, columns=["path", "label", "well", "Depth (m)"]).to_csv(sheet, index=False)
    return sheet


def first_page(results):
    """From the command to its page."""
    arguments = [sys.executable, "-m", "microfacies", "review", results, "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        words = (word for line in server.stdout for word in line.split())
        address = next(word for word in words if word.startswith("http://127.0.0.1"))
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).read()
        server.kill()


def main(scratch):
    cells = defaultdict(list)
    for count in SIZES:
        data, model, out = (scratch / f"{name}-{count}" for name in ("data", "model", "out"))
        sheet = collection(data, count)
        verbs = {
            "inspect": ([data], out / "seen", sheet),
            "features": ([data], out / "features.csv", None),
            "train": ([data], model, sheet),
            "evaluate": ([data], out / "scores", sheet),
            "predict": ([model, data], out / "results", sheet),
            "export": ([out / "results"], out / "log.las", None),
            "info": ([model], None, None),
        }
        for verb, (inputs, output, labels) in verbs.items():
            flags = ["-o", output] * bool(output) + ["--labels", labels] * bool(labels)
            seconds, memory = command(verb, *inputs, *flags)
            keywords = f", labels={str(labels)!r}" * bool(labels)
            call = f"import sys, microfacies; microfacies.{verb}(*sys.argv[1:]{keywords})"
            called = process("-c", call, *inputs, *[output] * bool(output))[0]
            cells[verb].append(f"{seconds:.1f} / {called:.1f} s, {memory:.0f} MB")
        cells["review"].append(f"{seconds_of(lambda out=out: first_page(out / 'results')):.1f} s")
    print("| Command / Python |", *(f"{count:,} images |" for count in SIZES))
    for verb, row in cells.items():
        print(f"| `{verb}` |", *(f"{cell} |" for cell in row))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
