"""The view: one picture of rock as every method receives it, and plain ways to resample it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Mask
from microfacies.catalog.specimen import Kind
from microfacies.options import DEFAULTS
from microfacies.readers.contents import Box
from microfacies.views.scale import Scale

# The executor gives each core its own view; OpenCV's own threads would only contend with it.
cv2.setNumThreads(1)

Pixels = NDArray[np.uint8]
#: A picture in any type of number.
Raster = NDArray[Any]
Axis = Literal["z", "y", "x"]


@dataclass(frozen=True)
class Recipe:
    """How views are cut from a source. A model stores it, so every command sees the same rock."""

    kind: Kind
    #: A large picture is reduced as it is read, as long as this many pixels remain.
    least_pixels: int | None = None
    slices: int = DEFAULTS["slices"]
    axis: Axis = DEFAULTS["axis"]
    #: Whether burned-in scale bars, captions, frames and vignettes are masked.
    masks_overlays: bool = True
    #: The side of a whole-section scan's tiles, in its own pixels. With None a scan is one field.
    tile_pixels: int | None = 512
    #: The same side in micrometres. It wins where the scan's pixel size is known.
    tile_um: float | None = None
    #: Take at most this many tiles of a scan, evenly spread; None takes all that show rock.
    most_tiles: int | None = None
    #: The hash by which a model knows its training views.
    digests: Literal["sha256", "xxh3"] = "xxh3"
    #: Whether `least_pixels` holds for every format. Before model format 3 it held only for JPEG.
    reduces_all: bool = True
    #: Whether rock is mirrored over a tile's masked part. Before model format 3 that part was flat.
    mirrors_tiles: bool = True


@dataclass(frozen=True)
class Extent:
    """Roughly how much rock a source's views will show, known from its headers."""

    pixels: int
    pixel_size_um: float | None
    view: Literal["field", "tile", "slice"] = "slice"


@dataclass(frozen=True)
class View:
    """A field, a tile of a whole-section scan, or a slice of a plug."""

    #: A field is uint8, grey or RGB. A slice is float32, with the plug's grey window as 0 to 1.
    pixels: Raster
    #: The `x`, `y`, `width` and `height` that it covers, in the source's own pixels.
    box: Box
    #: The slice or tile number, or 0 for a field.
    index: int = 0
    #: True where there is rock; None where it is all rock. Other pixels hold the rock's mean,
    #: or under an overlay its mirror image.
    mask: Mask | None = None
    #: Of the source's own pixels, which `pixels` may be coarser than.
    scale: Scale | None = None
    #: Whether it is a tile of a whole-section scan.
    is_tile: bool = False
    #: What the user should know of how its file was read. One view of a file carries these.
    notes: tuple[str, ...] = ()
    #: Where `pixels` are a field in plane light, the same field in crossed light. The two have one
    #: size, and share the box and the mask.
    crossed: Pixels | None = None

    @property
    def pixel_size_um(self) -> float | None:
        return self.scale.um if self.scale else None

    @cached_property
    def memo(self) -> dict[object, Any]:
        """Results that a step leaves for later steps on this view. A changed copy has none."""
        return {}

    def to_eight_bit(self) -> Pixels:
        if self.pixels.dtype == np.uint8:
            return self.pixels
        return np.asarray(self.pixels.clip(0, 1) * 255 + 0.5, np.uint8)

    def to_grey(self) -> Raster:
        return to_grey(self.pixels)


def to_grey(pixels: Raster) -> Raster:
    """The BT.601 luma of RGB pixels, in their own type. Grey pixels are given back."""
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels


def crop(pixels: Raster, box: Box) -> Raster:
    x, y, width, height = box
    return pixels[y : y + height, x : x + width]


def fit_within(pixels: Raster, side: int, enlarge: bool = False) -> Raster:
    """Shrink `pixels` so that no side is longer than `side`, or `enlarge` them up to that."""
    zoom = side / max(*pixels.shape[:2], 0 if enlarge else side)
    width, height = (max(1, round(length * zoom)) for length in pixels.shape[1::-1])
    return resize(np.ascontiguousarray(pixels), width, height)


def fill_masked(pixels: Raster, mask: Mask | None) -> Raster:
    """`pixels` with all that is outside `mask` set to the mean of the rest."""
    if mask is None:
        return pixels
    if pixels.dtype == np.uint8 and (count := np.count_nonzero(mask)):
        # The same values as below, far quicker. OpenCV's own mean rounds differently.
        rock = np.ascontiguousarray(mask).view(np.uint8)
        sums = cv2.sumElems(cv2.copyTo(pixels, rock))
        plain = np.empty(pixels.shape, np.uint8)
        cv2.rectangle(plain, (0, 0), mask.shape[::-1], [s // count for s in sums], cv2.FILLED)
        return cv2.copyTo(pixels, rock, plain)
    pixels = pixels.copy()
    pixels[~mask] = pixels[mask].mean(axis=0)
    return pixels


def resize(pixels: Raster, width: int, height: int) -> Raster:
    """Resample without aliasing.

    OpenCV's area averaging is quick only for whole-number factors. The rest of a shrink is done
    bilinearly, after the slight blur that brings it to the same sharpness, in a third of the time.
    """
    rows, columns = pixels.shape[:2]
    if width > columns or height > rows:
        return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_CUBIC)
    down, across = rows // height, columns // width
    if down * across > 1:
        rows, columns = rows // down, columns // across
        whole = pixels[: rows * down, : columns * across]
        pixels = cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
    if (rows, columns) == (height, width):
        return pixels
    # A box r pixels wide spreads by (r² − 1) / 12 more than bilinear sampling does.
    edges = (((old / new) ** 2 - 1) / 24 for old, new in ((columns, width), (rows, height)))
    kernel_x, kernel_y = (np.array([edge, 1 - 2 * edge, edge], np.float32) for edge in edges)
    blurred = cv2.sepFilter2D(pixels, -1, kernel_x, kernel_y)
    return cv2.resize(blurred, (width, height), interpolation=cv2.INTER_LINEAR)
