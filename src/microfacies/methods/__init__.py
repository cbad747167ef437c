"""Views to scores. A new method is one module and one line in `METHODS`."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from microfacies.errors import MicrofaciesError
from microfacies.methods.method import Method, Parts, Predictor
from microfacies.options import DEFAULTS, MethodOptions
from microfacies.runtime.progress import Progress
from microfacies.views.view import Extent

#: Each module has `create(name, options, progress, extents)` and `restore(parts)`.
METHODS = {
    "texture": "microfacies.methods.texture",
    "mlp": "microfacies.methods.mlp",
    "cnn": "microfacies.methods.networks",
    "cnn-spp": "microfacies.methods.networks",
    "cnn-gap": "microfacies.methods.networks",
    "cnn-spp-gap": "microfacies.methods.networks",
}


def create(
    name: str, options: MethodOptions, progress: Progress, extents: Sequence[Extent] = ()
) -> Method:
    """Make the method called `name`, at a size or scale that suits views of these `extents`."""
    filled = DEFAULTS | {key: value for key, value in options.items() if value is not None}
    method: Method = _import_method(name).create(name, filled, progress, extents)
    return method


def restore(name: str, parts: Parts) -> Predictor:
    """Make again the predictor that gave `parts`."""
    predictor: Predictor = _import_method(name).restore(parts)
    return predictor


def _import_method(name: str) -> ModuleType:
    if name not in METHODS:
        raise MicrofaciesError(f'There is no method "{name}". Choose from {", ".join(METHODS)}.')
    return import_module(METHODS[name])
