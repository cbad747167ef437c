"""Classify carbonate rock from thin sections and micro-CT scans.

import microfacies

model = microfacies.train("sections", "rock.model")
microfacies.predict(model, "new-sections").specimens
"""

from importlib import import_module
from typing import TYPE_CHECKING

from microfacies.errors import MicrofaciesError

__version__ = "0.3.0"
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
    from microfacies.api.applying import predict
    from microfacies.api.caching import cache
    from microfacies.api.demonstration import demo
    from microfacies.api.describing import info
    from microfacies.api.exporting import export
    from microfacies.api.inspection import inspect
    from microfacies.api.learning import evaluate, train
    from microfacies.api.measuring import features
    from microfacies.fitting.model import Model, load_model
    from microfacies.page.serving import review
    from microfacies.results.results import Results
    from microfacies.results.store import load_results
else:
    # Imported on first use, so that `microfacies --help` does not wait for NumPy and OpenCV.
    _HOMES = {
        "Model": "fitting.model",
        "Results": "results.results",
        "cache": "api.caching",
        "demo": "api.demonstration",
        "evaluate": "api.learning",
        "export": "api.exporting",
        "features": "api.measuring",
        "info": "api.describing",
        "inspect": "api.inspection",
        "load_model": "fitting.model",
        "load_results": "results.store",
        "predict": "api.applying",
        "review": "page.serving",
        "train": "api.learning",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
