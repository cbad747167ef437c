"""The verb that tells what a model is."""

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
        Its date, method, classes, scale, referral rule and hash. Its score is under `run`.

    Examples
    --------
    >>> info("rock.model")["classes"]
    {'Mudstone': 4, 'Wackestone': 4, 'Grainstone': 4}
    """
    return (model if isinstance(model, Model) else load_model(model)).describe()
