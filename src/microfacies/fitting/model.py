"""The trained model, as its user sees it."""

import hashlib
import os
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from microfacies.errors import MicrofaciesError
from microfacies.fitting import display
from microfacies.fitting.fitted import SYNTHETIC_NOTICE
from microfacies.fitting.model_file import ModelContents, pack_model, read_model
from microfacies.runtime.writing import remove_partials, write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Model(ModelContents):
    """A trained model, which `train` and `load_model` give and `predict` takes.

    Attributes
    ----------
    method : str
        The method's name, such as ``"texture"``.
    run : dict
        The record of its training: settings, notes, and its score under ``"metrics"``.
    date : datetime.date or None
        The day that it was trained. Models from 0.3.0 and before have none.
    objectives : sequence of float
        The objectives that its training images stated, such as 10 for 10X.
    pixel_sizes_um : (float, float) or None
        The least and the greatest pixel size that its training views stated.
    estimates : sequence of (float, float)
        For a number, each scored specimen's measured value, and its prediction while held out.
    outdated : str or None
        What it cannot do because an old release trained it.

    Examples
    --------
    >>> load_model("rock.model").classes
    ('Mudstone', 'Wackestone', 'Grainstone')
    """

    def __repr__(self) -> str:
        return f"<{self.method} model of {', '.join(self.classes) or self.record.target.name}>"

    def _repr_html_(self) -> str:
        score = self.record.metrics.get(self.method)
        warnings = (SYNTHETIC_NOTICE * self.fitted.synthetic, self.outdated)
        lines = {
            "Score": score and display.word_score(score["specimens"]),
            "Scored by": score and self.record.scoring,
            "Accepts nothing": self.fitted.doubt and f"because {self.fitted.doubt}",
            "Warning": " ".join(filter(None, warnings)),
        }
        return display.format_html(lines | self.word_facts())

    @cached_property
    def run(self) -> dict[str, Any]:
        return self.record.to_dict()

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that it names; none where it predicts a number."""
        return self.fitted.target.names

    @property
    def sha256(self) -> str:
        """The hash of its file."""
        return hashlib.sha256(self._file).hexdigest()

    def describe(self) -> dict[str, Any]:
        """Tell what the model was trained on and what it holds, as the dict that `info` gives."""
        fitted, settings = self.fitted, self.fitted.predictor.parts.settings
        counts = Counter(member.label for member in self.training)
        return {
            "method": self.method,
            "date": self.date and self.date.isoformat(),
            "kind": self.recipe.kind,
            "target": asdict(self.record.target),
            "specimens": len(self.training),
            "views": sum(len(member.digests) for member in self.training),
            "classes": {name: counts[name] for name in self.classes},
            "backbone": settings.get("backbone"),
            "scale_um": settings.get("scale_um"),
            "pixel_sizes_um": self.pixel_sizes_um,
            "objectives": list(fitted.magnification.objectives) if fitted.magnification else [],
            "objectives_seen": list(self.objectives),
            "synthetic": fitted.synthetic,
            "lights": list(fitted.lights),
            "rule": fitted.target.to_json().get("rule"),
            "knows_unfamiliar": bool(fitted.novelty and fitted.novelty.usual.strangeness),
            "pictures": len(self.pictures),
            "sha256": self.sha256,
            "run": self.run,
        }

    def word_facts(self) -> dict[str, str]:
        """Put the facts from `describe` into words, by heading."""
        return display.word_facts(self.describe(), self.record)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot its score on unseen specimens: the confusion matrix, or predicted against measured.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        if not self.record.metrics:
            raise MicrofaciesError("The model has no score to plot. Train it on more specimens.")
        if not (self.classes or self.estimates):
            raise MicrofaciesError("The model is too old to hold its estimates. Train it again.")
        return display.plot_score(self.record, self.method, self.estimates, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model's file whole, or leave `path` as it was."""
        remove_partials(Path(path))
        with write_atomically(Path(path)) as partial:
            partial.write_bytes(self._file)

    @cached_property
    def _file(self) -> bytes:
        return pack_model(self)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model file, and check that it is whole. It runs no code and needs no network.

    Parameters
    ----------
    path : str or path
        A file that `train` or `Model.save` wrote, in this release or any earlier one.

    Returns
    -------
    Model

    Raises
    ------
    MicrofaciesError
        If the file is missing or damaged, or a later release wrote it in a newer format.

    Examples
    --------
    >>> load_model("rock.model").method
    'texture'
    """
    contents, file = read_model(Path(path))
    model = Model(**vars(contents))
    # So that the hash in the results is that of the file, whichever version wrote it.
    vars(model)["_file"] = file
    return model
