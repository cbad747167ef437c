"""Classify carbonate rock from thin sections and micro-CT scans.

import microfacies

model = microfacies.train("sections", "rock.model")
microfacies.predict(model, "new-sections").specimens
"""

from importlib import import_module
from typing import TYPE_CHECKING

from microfacies.errors import MicrofaciesError
from microfacies.version import __version__ as __version__

__all__ = [
    "MicrofaciesError",
    "Model",
    "Results",
    "cache",
    "demo",
    "evaluate",
    "export",
    "features",
    "info",
    "inspect",
    "load_model",
    "load_results",
    "predict",
    "review",
    "train",
]

if TYPE_CHECKING:
    from microfacies.api.cache import cache
    from microfacies.api.demo import demo
    from microfacies.api.evaluate import evaluate
    from microfacies.api.export import export
    from microfacies.api.features import features
    from microfacies.api.info import info
    from microfacies.api.inspect import inspect
    from microfacies.api.predict import predict
    from microfacies.api.train import train
    from microfacies.fitting.model import Model, load_model
    from microfacies.results.results import Results
    from microfacies.results.store import load_results
    from microfacies.review.serving import review
else:
    # Imported on first use, so that `microfacies --help` does not wait for NumPy and OpenCV.
    _HOMES = {
        "Model": "fitting.model",
        "Results": "results.results",
        "cache": "api.cache",
        "demo": "api.demo",
        "evaluate": "api.evaluate",
        "export": "api.export",
        "features": "api.features",
        "info": "api.info",
        "inspect": "api.inspect",
        "load_model": "fitting.model",
        "load_results": "results.store",
        "predict": "api.predict",
        "review": "review.serving",
        "train": "api.train",
    }

    # Importing a package binds its name here, which would hide the verb of the same name.
    import_module(f"{__name__}.review")
    del globals()["review"]

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
