"""Calibration, referral, unfamiliar rock, disputed labels and numbers, on real rock.

    python benchmarks/trust.py            with `texture`
    python benchmarks/trust.py METHOD...  only unfamiliar rock and --max-error, with other methods

A network is fitted on one split only, for at most 15 epochs.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import sycamore
from PIL import Image, ImageFilter
from robustness import relit

import microfacies

FOLDER, LABELS = sycamore()
SHEET = pd.read_csv(LABELS)


def referral():
    for rule in ({}, {"max_error": 0.05}, {"max_error": 0.1}):
        metrics = microfacies.evaluate(FOLDER, labels=LABELS, **rule).run["metrics"]["texture"]
        print(rule or "The paper's rule", metrics["decisions"])
    for level in ("views", "specimens"):
        print(f"Calibration error of {level}: {metrics[level]['calibration_error']:.3f}")


def promised_error(method):
    """Over eight deals of the folds, because one has too few accepted answers to tell."""
    for rate in (0.05, 0.1, 0.2):
        options = {"labels": LABELS, "method": method, "folds": 6, "max_error": rate}
        runs = (microfacies.evaluate(FOLDER, seed=seed, **options).run for seed in range(8))
        counts = pd.DataFrame(run["metrics"][method]["decisions"] for run in runs).sum()
        wrong = counts.accepted - counts.accepted_right
        print(f"{method}, --max-error {rate}: {wrong} wrong of {counts.accepted} accepted")


def unfamiliar(method, scratch):
    """Each fold's model, on its own held-out specimens and on other rocks."""
    is_network = method.startswith("cnn")
    options = {"max_epochs": 15, "batch_size": 8} if is_network else {}
    changes = {
        "held out": lambda image, _: image,
        "relit": relit,
        "blurred, sigma 3": lambda image, _: image.filter(ImageFilter.GaussianBlur(3)),
    }
    tables = []
    for fold, test in list(SHEET.groupby("fold"))[: 1 if is_network else None]:
        SHEET[SHEET.fold != fold].to_csv(scratch / "training.csv", index=False)
        model = microfacies.train(FOLDER, labels=scratch / "training.csv", method=method, **options)
        sets = {name: FOLDER.parent / name for name in ("arab-d", "dunham-four")}
        for name, change in changes.items():
            sets[name] = {
                specimen: [
                    np.asarray(change(Image.open(FOLDER / p), np.random.default_rng(rows.index[0])))
                    for p in rows.path
                ]
                for specimen, rows in test.groupby("specimen")
            }
        tables += [microfacies.predict(model, d).specimens.assign(set=n) for n, d in sets.items()]
    table = pd.concat(tables)
    for name, flags in (table.status == "unfamiliar").groupby(table.set, sort=False):
        print(f"{method}, unfamiliar, {name}: {flags.mean():.1%} of {len(flags)}", flush=True)


def flipped_labels(scratch):
    found = []
    for seed in range(10):
        rng, labels = np.random.default_rng(seed), SHEET.groupby("specimen").label.first()
        classes, flipped = set(labels), rng.choice(labels.index, 5, replace=False)
        for name in flipped:
            labels[name] = rng.choice(sorted(classes - {labels[name]}))
        SHEET.assign(label=SHEET.specimen.map(labels)).to_csv(scratch / "flipped.csv", index=False)
        checks = microfacies.evaluate(FOLDER, labels=scratch / "flipped.csv").run["checks"]
        found.append(sum(each["specimen"] in flipped for each in checks["disputed"][:8]))
    print(f"Of 5 flipped labels, among the 8 most disputed, in 10 draws: {found}")


def numbers():
    folder = FOLDER.parent / "arab-d"
    sheet = {"labels": folder / "CO3_TS_Image.xlsx", "path_column": "TS_Path"}
    for target in ("Porosity", "Permeability"):
        runs = pd.DataFrame(
            microfacies.evaluate(folder, target=target, seed=seed, **sheet).run["metrics"][
                "texture"
            ]["specimens"]
            for seed in range(6)
        )
        print(target, runs[["r2", "mae", "coverage"]].round(3).to_dict("list"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for name in sys.argv[1:] or ["texture"]:
            unfamiliar(name, Path(temporary))
            if not name.startswith("cnn"):
                promised_error(name)
        if not sys.argv[1:]:
            referral()
            flipped_labels(Path(temporary))
            numbers()
