"""Time `cnn-spp` on 256×256 slices, beside plain PyTorch at batch 32.

    python benchmarks/networks.py

Where there is a CUDA device, it also times an epoch of 4,000 slices on it.
"""

import numpy as np
import torch
import usual_way
from measuring import seconds_of

from microfacies.methods.method import Examples
from microfacies.methods.network_predictor import export_network
from microfacies.methods.network_training import copy_weights, open_training
from microfacies.options import DEFAULTS
from microfacies.runtime.resources import open_runtime
from microfacies.targets.classes import Classes


def examples(count):
    rng = np.random.default_rng(0)
    images = [rng.standard_normal((256, 256), np.float32).astype(np.float16) for _ in range(count)]
    targets = np.eye(3, dtype=np.float32)[np.arange(count) % 3]
    return Examples(images, targets, np.arange(count), Classes(("a", "b", "c")).measure_loss)


def best_seconds(work):
    """The best of three, so that neither side pays for warming up."""
    return min(seconds_of(work) for _ in range(3))


def on_cpu(runtime, count=96):
    data = examples(count)
    options = DEFAULTS | {"device": "cpu"}
    with open_training("cnn-spp", data, options, 0, runtime) as (network, epoch):
        ours = {"Train": best_seconds(lambda: epoch(count))}
    encode = export_network("cnn-spp", False, copy_weights(network)).encode_prepared
    ours["Predict"] = best_seconds(lambda: list(runtime.executor.map(encode, data.inputs)))

    plain = usual_way.PlainNetwork("cnn-spp")
    optimiser = torch.optim.Adam(plain.parameters())
    images = torch.from_numpy(np.stack(data.inputs)).float()[:, None]
    loader = list(zip(images.split(32), (torch.arange(count) % 3).split(32), strict=True))
    theirs = {
        "Train": best_seconds(lambda: usual_way.train_epoch(plain, optimiser, loader)),
        "Predict": best_seconds(lambda: usual_way.predict(plain, loader)),
    }
    for job, seconds in ours.items():
        ratio = theirs[job] / seconds
        print(
            f"{job}: {count / seconds:.0f} slices/s against {count / theirs[job]:.1f}: {ratio:.1f}×"
        )


def on_cuda(runtime, count=4000):
    options = DEFAULTS | {"device": "cuda"}
    with open_training("cnn-spp", examples(count), options, 0, runtime) as (_, epoch):
        seconds = best_seconds(lambda: epoch(count))
    print(f"An epoch of {count} slices on {torch.cuda.get_device_name()}: {seconds:.2f} s")


if __name__ == "__main__":
    with open_runtime(None, None) as resources:
        on_cpu(resources)
        if torch.cuda.is_available():
            on_cuda(resources)
