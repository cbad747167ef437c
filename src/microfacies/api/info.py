"""The verb that tells what a model is."""

from collections import Counter
from typing import Any

from microfacies.fitting.model import Model, load_model
from microfacies.options import PathLike


def info(model: Model | PathLike) -> dict[str, Any]:
    """Tell what a model was trained on, and what it holds.

    Parameters
    ----------
    model
        A model from `train`, or its file.

    Returns
    -------
    dict
        Its method, classes, scale, referral rule and hash. Its score and notes are under `run`.

    Examples
    --------
    >>> info("rock.model")["classes"]
    {'Mudstone': 4, 'Wackestone': 4, 'Grainstone': 4}
    """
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
