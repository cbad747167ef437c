"""What a method must offer. Nothing outside this folder asks which one is running."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from microfacies.arrays import Floats, Integers
from microfacies.embedding.step import Step
from microfacies.runtime.resources import Runtime
from microfacies.views.view import Extent, View


@dataclass(frozen=True)
class Options:
    """The user's settings. Each method takes those that concern it."""

    backbone: str | None = None
    native_size: bool = False
    max_epochs: int = 100
    batch_size: int = 32
    #: Epochs without a better validation loss before training stops.
    patience: int = 10
    device: Literal["auto", "cpu", "cuda"] = "auto"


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


@dataclass(frozen=True)
class Parts:
    """A predictor as plain data: JSON settings, ONNX graphs and arrays."""

    settings: Mapping[str, Any]
    graphs: Mapping[str, bytes] = field(default_factory=dict)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)


class Predictor(Protocol):
    """A fitted method. It needs NumPy, OpenCV and ONNX Runtime, and nothing else."""

    @property
    def encode(self) -> Step:
        """A view to its vector."""

    @property
    def history(self) -> Mapping[str, list[float]]:
        """Training curves by name; empty for a method that has no epochs."""

    @property
    def held_out(self) -> Floats | None:
        """Each training view's scores from a fit without its group, where fitting gives them.

        A row is NaN where there is none. A restored predictor has None.
        """

    def without_parts(self, view: View) -> Floats:
        """(rows, columns, vector): the view's vector with each cell of a grid left out."""

    def encode_prepared(self, prepared: NDArray[Any]) -> Floats:
        """The same vector, from the result of the method's `prepare`."""

    def head(self, vectors: Floats) -> Floats:
        """Rows of vectors to rows of scores, which the target turns into probabilities."""

    def doubt(self, pixel_size_um: float | None, side: int) -> str | None:
        """Why a view of this pixel size and shorter side must be referred, if it must."""

    def parts(self) -> Parts:
        """What the model file stores."""


class Method(Protocol):
    @property
    def key(self) -> str:
        """Everything that a fit depends on, other than its examples and its seed."""

    @property
    def stops_early(self) -> bool:
        """Whether `fit` needs validation specimens."""

    @property
    def takes_long(self) -> bool:
        """Whether a fit takes minutes and every core. `train` then fits only once."""

    @property
    def least_pixels(self) -> int | None:
        """The detail that it can use in a field; None for all there is."""

    @property
    def prepare(self) -> Step:
        """A view to what `fit` takes."""

    def sized_for(self, extents: Sequence[Extent]) -> "Method":
        """This method, with its working size or scale set for these training views."""

    def doubt(self, pixel_size_um: float | None, side: int) -> str | None:
        """As its predictors will."""

    def fit(
        self, training: Examples, validation: Examples | None, seed: int, runtime: Runtime
    ) -> Predictor:
        """Learn from `training` alone; `validation` only says when to stop."""


class Slow(Method, Protocol):
    """A method that `takes_long`."""

    def most_seconds(self, training: Examples, runtime: Runtime) -> float:
        """How long one fit may take here."""
