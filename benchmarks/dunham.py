"""Compare `mlp` with `texture` on the same folds: on sycamore, on gulf and on synthetic rock.

    python benchmarks/dunham.py

The real sets come from MICROFACIES_DATA. The synthetic one says nothing about real rock.
"""

import tempfile
from pathlib import Path

from measuring import sycamore

import microfacies
from microfacies.runtime.executor import Executor, count_cores
from microfacies.synthetic.files import Order, write_section
from microfacies.synthetic.sections import TEXTURES

SPECIMENS = 15


def compare(name, folder, labels=None):
    metrics = microfacies.evaluate(folder, labels=labels, method=["mlp", "texture"]).run["metrics"]
    cells = [name]
    for level in ("views", "specimens"):
        mlp, texture = (metrics[method][level]["accuracy"] for method in ("mlp", "texture"))
        ratio = f"{(1 - texture) / (1 - mlp):.2f}" if mlp < 1 else "-"
        cells += f"{mlp:.1%}", f"{texture:.1%}", ratio
    print(*cells, sep=" | ", flush=True)


if __name__ == "__main__":
    real, sheet = sycamore()
    print("set | per image: mlp | texture | errors' ratio | per specimen: mlp | texture | ratio")
    compare("sycamore", real, sheet)
    compare("gulf, ungrouped", real.with_name("gulf"))
    with tempfile.TemporaryDirectory() as made:
        orders = [
            Order(Path(made, label, f"TS-{seed}"), label, seed)
            for seed, label in enumerate(TEXTURES * SPECIMENS)
        ]
        list(Executor(count_cores()).map(write_section, orders))
        compare("synthetic Dunham", made)
