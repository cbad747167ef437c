"""The verb that tells what a model is."""

from typing import Any

from microfacies.catalog.build import PathLike
from microfacies.fitting.model import Model, load_model


def info(model: Model | PathLike) -> dict[str, Any]:
    """What `model` was trained on and what it holds. Its score and notes are under `run`."""
    return (model if isinstance(model, Model) else load_model(model)).describe()
