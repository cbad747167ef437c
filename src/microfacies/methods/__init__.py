"""Views to scores. A new method is one module and one line in `METHODS`."""

from importlib import import_module
from types import ModuleType

from microfacies.errors import MicrofaciesError
from microfacies.methods.method import Method, Parts, Predictor
from microfacies.options import DEFAULTS, MethodOptions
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


def create(name: str, options: MethodOptions, progress: Progress) -> Method:
    """Make the method called `name`, ready to fit."""
    filled = DEFAULTS | {key: value for key, value in options.items() if value is not None}
    method: Method = _import_method(name).create(name, filled, progress)
    return method


def restore(name: str, parts: Parts) -> Predictor:
    """Make again the predictor that gave `parts`."""
    predictor: Predictor = _import_method(name).restore(parts)
    return predictor


def _import_method(name: str) -> ModuleType:
    if name not in METHODS:
        raise MicrofaciesError(f'There is no method "{name}". Choose from {", ".join(METHODS)}.')
    return import_module(METHODS[name])
