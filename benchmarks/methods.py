"""Compare `texture` with the micro-CT paper's four networks, on the same six folds.

    python benchmarks/methods.py plugs       60 synthetic plugs
    python benchmarks/methods.py sycamore    real thin sections, from MICROFACIES_DATA

Each takes up to an hour on two cores, and resumes if it is stopped. Batches are of 8, because the
paper's data are ten times larger and 32 would leave the networks too few steps in an epoch.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import sycamore

import microfacies
from microfacies.synthetic.files import Order, write_plug
from microfacies.synthetic.plugs import LITHOLOGIES

ANY_SIZE = ["cnn-spp", "cnn-gap", "cnn-spp-gap"]
TRAINING = {"batch_size": 8, "max_epochs": 40}


def report(results):
    for method, figures in results.run["metrics"].items():
        cells = [
            "{:.1%} ({:.0%}–{:.0%})".format(each["accuracy"], *each["accuracy_interval"])
            for each in (figures["views"], figures["specimens"])
        ]
        best = [int(np.argmin(c["validation_loss"])) + 1 for c in figures.get("curves", [])]
        print(method, *cells, f"best epochs {best}" if best else "", sep=" | ", flush=True)


def on_plugs():
    with tempfile.TemporaryDirectory() as folder:
        for seed, label in enumerate(np.repeat(LITHOLOGIES, (18, 18, 24)).tolist()):
            write_plug(Order(Path(folder, label, f"P{seed}"), label, seed), (96, 256, 256))
        # The rock is about 145 pixels across, so resizing to 256 would only enlarge it.
        for methods, native in ((["texture", *ANY_SIZE], True), (["cnn"], False)):
            report(
                microfacies.evaluate(
                    folder, method=methods, native_size=native, slices=8, **TRAINING
                )
            )


def on_sycamore():
    folder, labels = sycamore()
    # At batch 8, `cnn` never leaves chance on most of these folds.
    for methods, more in (
        (["texture", *ANY_SIZE], {}),
        (["cnn"], {"batch_size": 32}),
    ):
        report(microfacies.evaluate(folder, labels=labels, method=methods, **TRAINING | more))


if __name__ == "__main__":
    {"plugs": on_plugs, "sycamore": on_sycamore}[sys.argv[1]]()
