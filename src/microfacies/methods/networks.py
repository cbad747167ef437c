"""The four networks of the micro-CT paper as a method. Only their training needs PyTorch."""

from dataclasses import dataclass

from microfacies.embedding.graph import Graph
from microfacies.embedding.library_errors import require_networks
from microfacies.embedding.step import Step
from microfacies.errors import MicrofaciesError
from microfacies.methods.method import Examples, Parts, SlowMethod
from microfacies.methods.network_predictor import SIDE, NetworkPredictor, prepare_input
from microfacies.options import MethodOptions
from microfacies.runtime.progress import Progress
from microfacies.runtime.resources import Runtime
from microfacies.runtime.workstore import digest


@dataclass(frozen=True)
class NetworkMethod(SlowMethod):
    name: str
    options: MethodOptions

    @property
    def key(self) -> str:
        options = self.options
        how = (
            options["native_size"],
            options["max_epochs"],
            options["batch_size"],
            options["patience"],
        )
        return digest("network-1", self.name, how, options["device"])

    @property
    def prepare(self) -> Step:
        native = self.options["native_size"]
        return Step(f"input-{native}", lambda view: prepare_input(view, native), keep=False)

    def estimate_seconds(self, training: Examples, runtime: Runtime) -> float:
        from microfacies.methods.network_training import time_epoch

        return self.options["max_epochs"] * time_epoch(self.name, training, self.options, runtime)

    def fit(
        self, training: Examples, validation: Examples | None, seed: int, runtime: Runtime
    ) -> NetworkPredictor:
        from microfacies.methods.network_training import train_network

        assert validation is not None
        return train_network(self.name, training, validation, self.options, seed, runtime)


def create(name: str, options: MethodOptions, progress: Progress) -> NetworkMethod:
    if name == "cnn" and options["native_size"]:
        raise MicrofaciesError(
            f"cnn takes only {SIDE}×{SIDE} images. Leave out --native-size, or use cnn-spp, "
            "cnn-gap or cnn-spp-gap."
        )
    require_networks(f"Training {name}", "torch")
    return NetworkMethod(name, options)


def restore(parts: Parts) -> NetworkPredictor:
    settings, graph = parts.settings, Graph(parts.graphs["convolutions"])
    return NetworkPredictor(
        settings["name"], settings["native_size"], graph, parts.arrays, history=settings["history"]
    )
