"""The four networks of the micro-CT paper as a method. Only their training needs PyTorch."""

from collections.abc import Sequence

from microfacies.embedding.extract import Step
from microfacies.errors import MicrofaciesError, require_networks
from microfacies.methods.method import Examples, Method, Predictor
from microfacies.methods.network_predictor import SIDE, prepare_input, restore
from microfacies.options import MethodOptions
from microfacies.runtime.progress import Progress
from microfacies.runtime.resources import Runtime
from microfacies.runtime.workstore import digest
from microfacies.views.view import Extent

__all__ = ["create", "restore"]


def create(
    name: str, options: MethodOptions, progress: Progress, extents: Sequence[Extent]
) -> Method:
    native = options["native_size"]
    if name == "cnn" and native:
        raise MicrofaciesError(
            f"cnn takes only {SIDE}×{SIDE} images. Leave out --native-size, or use cnn-spp, "
            "cnn-gap or cnn-spp-gap."
        )
    require_networks(f"Training {name}", "torch")

    def fit(training: Examples, validation: Examples | None, seed: int, run: Runtime) -> Predictor:
        from microfacies.methods.network_training import train_network

        assert validation is not None
        return train_network(name, training, validation, options, seed, run)

    def estimate_seconds(training: Examples, runtime: Runtime) -> float:
        from microfacies.methods.network_training import time_epoch

        return options["max_epochs"] * time_epoch(name, training, options, runtime)

    how = native, options["max_epochs"], options["batch_size"], options["patience"]
    key = digest("network-1", name, how, options["device"])
    prepare = Step(f"input-{native}", lambda view: prepare_input(view, native), keep=False)
    return Method(key, prepare, fit, estimate_seconds=estimate_seconds)
