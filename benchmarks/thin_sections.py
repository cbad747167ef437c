"""Time the commands on real thin sections, beside a fine-tuned ResNet-18.

python benchmarks/thin_sections.py
"""

import os
import statistics
import tempfile
from pathlib import Path

import pandas as pd
import torch
import usual_way
from measuring import command, process, seconds_of, sycamore
from PIL import Image

import microfacies

EPOCHS = 10


def fine_tuning_seconds(folder, labels):
    """One epoch on the first fold's training set, scaled to 10 epochs of all six folds."""
    sheet = pd.read_csv(labels)
    rows = sheet[sheet.fold != 1]
    paths, codes = [folder / path for path in rows.path], pd.factorize(rows.label)[0].tolist()
    network = usual_way.resnet()
    optimiser = torch.optim.AdamW(network.parameters(), 1e-3)
    usual_way.train_epoch(network, optimiser, usual_way.batches(paths[:32], codes[:32], True))
    loader = usual_way.batches(paths, codes, training=True)
    epoch = seconds_of(lambda: usual_way.train_epoch(network, optimiser, loader))
    return epoch / len(rows) * len(sheet) * (sheet.fold.nunique() - 1) * EPOCHS


def large_folder(folder, target):
    """Each field four ways round, so that no two files have the same pixels."""
    target.mkdir()
    for path in folder.rglob("*.jpg"):
        with Image.open(path) as image:
            for at, each in enumerate((image, *(image.transpose(way) for way in (0, 1, 3)))):
                each.save(target / f"{path.stem}-{at}.jpg", quality=90)
    return sorted(target.iterdir())


def main(scratch):
    folder, labels = sycamore()
    model, out = scratch / "rock.model", scratch / "out"
    microfacies.train(folder, model, labels=labels)

    evaluate = ("evaluate", folder, "--labels", labels, "-o", out)
    ours, theirs = command(*evaluate)[0], fine_tuning_seconds(folder, labels)
    print(
        f"Evaluate: {ours:.1f} s against {theirs:.0f} s (one epoch, scaled): {theirs / ours:.0f}×"
    )
    rerun = min(command(*evaluate, environment=os.environ)[0] for _ in range(2))
    print(f"The same again, from the work store: {rerun:.1f} s")

    images = large_folder(folder, scratch / "large")
    predict = ("predict", model, scratch / "large", "-o", out, "--no-report")
    rounds = [
        (*command(*predict), *process(usual_way.__file__, "sections", scratch / "large"))
        for _ in range(3)
    ]
    ours, memory, theirs, their_memory = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"Predict {len(images)} images: {ours:.1f} s and {memory:.0f} MB against {theirs:.1f} s "
        f"and {their_memory:.0f} MB: {theirs / ours:.1f}×; each round: "
        + ", ".join(f"{each[2] / each[0]:.1f}×" for each in rounds)
    )
    call = "import sys, microfacies; microfacies.predict(*sys.argv[1:]).specimens"
    print(f"The same from Python: {process('-c', call, model, scratch / 'large')[0]:.1f} s")

    for title, arguments in {
        "--help": ["--help"],
        "Predict one image": ["predict", model, images[0], "-o", out],
    }.items():
        seconds, memory = map(
            statistics.median, zip(*(command(*arguments) for _ in range(5)), strict=True)
        )
        print(f"{title}: {seconds:.2f} s and {memory:.0f} MB")
    print(f"demo: {command('demo', scratch / 'demo')[0]:.0f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
