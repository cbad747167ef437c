"""The unit of work that is run on each view and cached."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from microfacies.views.view import View


@dataclass(frozen=True)
class Step:
    """Work on one view that needs no label."""

    #: Everything that the result depends on, other than the view.
    key: str
    run: Callable[[View], NDArray[Any]]
    #: Whether the result is small and costly enough for the work store.
    keep: bool = True
