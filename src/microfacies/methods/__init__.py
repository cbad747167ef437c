"""Views to scores. A new method is one module and one line in `METHODS`."""

from importlib import import_module

from microfacies.errors import MicrofaciesError
from microfacies.methods.method import Method, Options, Parts, Predictor
from microfacies.runtime.progress import Progress

#: Each module has `create(name, options, progress)` and `restore(parts)`.
METHODS = {
    "texture": "microfacies.methods.texture",
    "mlp": "microfacies.methods.mlp",
    "cnn": "microfacies.methods.networks",
    "cnn-spp": "microfacies.methods.networks",
    "cnn-gap": "microfacies.methods.networks",
    "cnn-spp-gap": "microfacies.methods.networks",
}


def create(name: str, options: Options, progress: Progress) -> Method:
    """The method called `name`, ready to fit."""
    method: Method = import_module(_module(name)).create(name, options, progress)
    return method


def restore(name: str, parts: Parts) -> Predictor:
    """The predictor that gave `parts`."""
    predictor: Predictor = import_module(_module(name)).restore(parts)
    return predictor


def _module(name: str) -> str:
    if name not in METHODS:
        raise MicrofaciesError(f'There is no method "{name}". Choose from {", ".join(METHODS)}.')
    return METHODS[name]
