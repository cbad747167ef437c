"""What a method must offer. Nothing outside this folder asks which one is running."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from microfacies.arrays import Floats, Integers
from microfacies.embedding.step import Step
from microfacies.embedding.vectors import Embedding
from microfacies.methods.occlusion import occlude
from microfacies.runtime.resources import Runtime
from microfacies.views.view import Extent, View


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


@dataclass(frozen=True, kw_only=True)
class _Embedded:
    """What a method and its predictor have in common."""

    #: The backbone's embedding, where that gives the method's own vectors.
    embedding: Embedding | None = None

    def doubt(self, pixel_size_um: float | None, side: int) -> str | None:
        """Say why a view of this pixel size and shorter side must be referred, if it must."""
        return self.embedding.doubt(pixel_size_um, side) if self.embedding else None


@dataclass(frozen=True, kw_only=True)
class Predictor(_Embedded, ABC):
    """A fitted method. It needs NumPy, OpenCV and ONNX Runtime, and nothing else."""

    #: Training curves by name; empty for a method that has no epochs.
    history: Mapping[str, list[float]] = field(default_factory=dict)
    #: Each training view's scores from a fit without its group, where fitting gives them. A row is
    #: NaN where there is none. A restored predictor has None.
    held_out: Floats | None = None

    @property
    @abstractmethod
    def encode(self) -> Step:
        """The step from a view to its vector."""

    @abstractmethod
    def encode_prepared(self, prepared: NDArray[Any]) -> Floats:
        """Give the vector of `encode` from the result of the method's `prepare`."""

    @abstractmethod
    def head(self, vectors: Floats) -> Floats:
        """Turn rows of vectors into rows of scores, which the target turns into probabilities."""

    @abstractmethod
    def parts(self) -> Parts:
        """Give what the model file stores."""

    def leave_out_cells(self, view: View) -> Floats:
        """Give (rows, columns, vector): the view's vector with each cell of a grid left out."""
        if self.embedding:
            return self.embedding.leave_out_cells(view)
        return occlude(view, self.encode.run)


class Method(_Embedded, ABC):
    """A way to learn from labelled views, with its settings."""

    #: Whether `fit` needs validation specimens.
    stops_early: ClassVar[bool] = True
    #: Whether a fit takes minutes and every core. `train` then fits only once.
    takes_long: ClassVar[bool] = False

    @property
    @abstractmethod
    def key(self) -> str:
        """Everything that a fit depends on, other than its examples and its seed."""

    @property
    @abstractmethod
    def prepare(self) -> Step:
        """The step from a view to what `fit` takes."""

    @abstractmethod
    def fit(
        self, training: Examples, validation: Examples | None, seed: int, runtime: Runtime
    ) -> Predictor:
        """Learn from `training` alone; `validation` only says when to stop."""

    @property
    def least_pixels(self) -> int | None:
        """How many pixels of a field it can use; None for all there are."""
        return None

    def choose_size(self, extents: Sequence[Extent]) -> Self:
        """Give this method with its working size or scale set for these training views."""
        return self


class SlowMethod(Method):
    """A method that `takes_long`, and can say how long."""

    takes_long = True

    @abstractmethod
    def estimate_seconds(self, training: Examples, runtime: Runtime) -> float:
        """Estimate the longest that one fit may take on this computer."""
