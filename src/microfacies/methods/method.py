"""What a method must offer. Nothing outside this folder asks which one is running."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Floats, Integers
from microfacies.embedding.extract import Step
from microfacies.embedding.vectors import Embedding
from microfacies.runtime.resources import Runtime
from microfacies.views.view import View, fill_masked

#: A method with no grid of its own shows its evidence on so many cells a side.
_CELLS = 4


@dataclass(frozen=True)
class Examples:
    """Prepared views, with what each should give."""

    inputs: Sequence[NDArray[Any]]
    #: One row a view: one-hot for classes, or one standardised number.
    targets: Floats
    #: Views with one number here are of one specimen, or of specimens that look like one.
    groups: Integers
    #: The target's mean loss for rows of scores against rows of targets.
    loss: Callable[[Floats, Floats], float]

    @property
    def is_number(self) -> bool:
        """Whether the loss is the squared error, and not the cross-entropy."""
        return bool(self.targets.shape[1] == 1)

    def validate(self, scores: Floats) -> dict[str, float]:
        """Give the loss of `scores` on these examples, and for classes the accuracy."""
        figures = {"validation_loss": self.loss(scores, self.targets)}
        if not self.is_number:
            right = scores.argmax(axis=1) == self.targets.argmax(axis=1)
            figures["validation_accuracy"] = float(right.mean())
        return figures


@dataclass(frozen=True)
class Parts:
    """A predictor as plain data: JSON settings, ONNX graphs and arrays."""

    settings: Mapping[str, Any]
    graphs: Mapping[str, bytes] = field(default_factory=dict)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Predictor:
    """A fitted method. It needs NumPy, OpenCV and ONNX Runtime, and nothing else."""

    #: What the model file stores.
    parts: Parts
    #: From a view to its vector.
    encode: Step
    #: To the same vector from the result of the method's `prepare`.
    encode_prepared: Callable[[NDArray[Any]], Floats]
    #: From rows of vectors to rows of scores, which the target turns into estimates.
    head: Callable[[Floats], Floats]
    #: The backbone's embedding, where that gives the vectors.
    embedding: Embedding | None = None
    #: Each training view's scores from a fit without its group, where fitting gives them. A row is
    #: NaN where there is none. A restored predictor has None.
    held_out: Floats | None = None

    @property
    def history(self) -> dict[str, list[float]]:
        """Training curves by name; empty for a method that has no epochs."""
        return dict(self.parts.settings.get("history", {}))

    def leave_out_cells(self, view: View) -> Floats:
        """Give (rows, columns, vector): the view's vector with each cell of a grid left out."""
        if self.embedding:
            return self.embedding.leave_out_cells(view)
        shape = view.pixels.shape[:2]

        def hide(rows: slice, columns: slice) -> Floats:
            shown = np.ones(shape, bool)
            shown[rows, columns] = False
            mask = shown if view.mask is None else view.mask & shown
            hidden = replace(view, pixels=fill_masked(view.pixels, shown), mask=mask)
            return self.encode.run(hidden if mask.any() else view)

        edges = (side * np.arange(_CELLS + 1) // _CELLS for side in shape)
        down, across = ([slice(*ends) for ends in pairwise(each)] for each in edges)
        return np.array([[hide(rows, columns) for columns in across] for rows in down])


@dataclass(frozen=True)
class Method:
    """A way to learn from labelled views, with its settings."""

    #: Everything that a fit depends on, other than its examples and its seed.
    key: str
    #: From a view to what `fit` takes.
    prepare: Step
    #: Takes training examples, validation examples, which only say when to stop, and a seed.
    fit: Callable[[Examples, Examples | None, int, Runtime], Predictor]
    #: How many pixels of a field it can use; None for all there are.
    least_pixels: int | None = None
    #: The backbone's embedding, where that gives the method's own vectors.
    embedding: Embedding | None = None
    #: Whether `fit` needs validation specimens.
    stops_early: bool = True
    #: Where a fit takes long: the most seconds that one on these examples may take here.
    estimate_seconds: Callable[[Examples, Runtime], float] | None = None

    @property
    def takes_long(self) -> bool:
        """Whether a fit takes minutes and every core. `train` then fits only once."""
        return self.estimate_seconds is not None
