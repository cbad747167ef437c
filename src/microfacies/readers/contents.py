"""What a picture file holds, in any format, and which of its pictures are worth analysing."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

#: `x`, `y`, `width` and `height`.
Box = tuple[int, int, int, int]
#: Pixels with their channels last, and True where they were scanned.
Scanned = tuple[NDArray[Any], NDArray[np.bool_]]

_SKETCH = 64
#: Neighbouring focal planes correlate by more than this, and two fields or two lights by less.
_SAME_ROCK = 0.85
#: A focal plane with less fine detail than this share of the sharpest one's is out of focus.
_IN_FOCUS = 0.9


class Plane(Protocol):
    """A picture at one resolution, not yet read."""

    @property
    def width(self) -> int: ...

    @property
    def height(self) -> int: ...

    @property
    def orientation(self) -> int:
        """The EXIF orientation that `read` applies. The width and height are from before it."""

    def read(self) -> NDArray[Any]:
        """Upright grey or RGB pixels of the stored depth, with any transparency last."""


P = TypeVar("P", bound=Plane, covariant=True)


@dataclass(frozen=True)
class Pyramid(Generic[P]):
    """One picture of a file, at each resolution that the file holds."""

    #: Finest first.
    levels: Sequence[P]
    #: Shared by the pictures that the file declares to differ only in depth.
    stack: Hashable | None = None


def group_channels(count: int) -> list[range]:
    """Which of so many grey channels make each picture. A fourth is no colour.

    >>> group_channels(2), group_channels(4), group_channels(6)
    ([range(0, 1), range(1, 2)], [range(0, 3)], [range(0, 3), range(3, 6)])
    """
    each = 3 if count % 3 == 0 or count == 4 else 1
    return [range(first, first + each) for first in range(0, count - each + 1, each)]


def find_in_focus(
    pictures: Sequence[Pyramid[P]], read: Callable[[Pyramid[P]], NDArray[Any]]
) -> list[int]:
    """The pictures' numbers, less those that are a blurred plane of a focus stack.

    ImageJ declares any pile of pictures to differ in depth, so the pixels have to confirm it.
    """
    stacks = defaultdict(list)
    for number, picture in enumerate(pictures):
        stacks[number if picture.stack is None else (picture.stack,)].append(number)
    kept = []
    for numbers in stacks.values():
        if len(numbers) == 1:
            kept += numbers
            continue
        runs: list[dict[int, float]] = []
        last = None
        for number in numbers:
            pixels = read(pictures[number])
            sketch = make_sketch(pixels)
            if last is None or not is_same_rock(last, sketch):
                runs.append({})
            runs[-1][number], last = _measure_sharpness(pixels), sketch
        kept += [n for run in runs for n in run if run[n] >= _IN_FOCUS * max(run.values())]
    return sorted(kept)


def make_sketch(pixels: NDArray[Any]) -> NDArray[Any]:
    """A picture so small that neither its size nor its focus shows."""
    colour = np.nan_to_num(np.atleast_3d(pixels)[..., :3].astype(np.float32))
    return np.atleast_3d(cv2.resize(colour, (_SKETCH, _SKETCH), interpolation=cv2.INTER_AREA))


def is_same_rock(one: NDArray[Any], other: NDArray[Any]) -> bool:
    """Whether two sketches show one field in one light."""
    if not np.allclose(one.mean(axis=(0, 1)), other.mean(axis=(0, 1)), rtol=0.1):
        return False
    # Less the shading, which all fields from one microscope share.
    greys = (sketch.mean(axis=2, dtype=float) for sketch in (one, other))
    a, b = (cv2.blur(grey, (3, 3)) - cv2.blur(grey, (11, 11)) for grey in greys)
    return bool(np.sum(a * b) >= _SAME_ROCK * np.sqrt(np.sum(a * a) * np.sum(b * b)))


def _measure_sharpness(pixels: NDArray[Any]) -> float:
    """The strength of fine detail, above the sensor's noise."""
    grey = np.nan_to_num(np.atleast_3d(pixels)[..., :3].mean(axis=2, dtype=np.float32))
    return float(cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 1.5), -1).std())
