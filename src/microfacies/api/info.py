"""The verb that tells what a model is."""

from collections import Counter
from typing import Any

from microfacies.catalog.build import PathLike
from microfacies.fitting.model import Model, load_model


def info(model: Model | PathLike) -> dict[str, Any]:
    """What `model` was trained on and what it holds. Its score and notes are under `run`."""
    model = model if isinstance(model, Model) else load_model(model)
    fitted = model.fitted
    counts = Counter(member.label for member in model.training)
    settings = fitted.predictor.parts().settings
    return {
        "method": model.method,
        "kind": model.recipe.kind,
        "target": model.run["target"],
        "specimens": len(model.training),
        "views": sum(len(member.digests) for member in model.training),
        "classes": {name: counts[name] for name in model.classes},
        "backbone": settings.get("backbone"),
        "scale_um": settings.get("scale_um"),
        "objectives": list(fitted.magnification.objectives) if fitted.magnification else [],
        "synthetic": fitted.synthetic,
        "lights": list(fitted.lights),
        "rule": fitted.target.stored().get("rule"),
        "knows_unfamiliar": bool(fitted.familiar and fitted.familiar.usual.strangeness),
        "pictures": len(model.pictures),
        "sha256": model.sha256,
        "run": model.run,
    }
