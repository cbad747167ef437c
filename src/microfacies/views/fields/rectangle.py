"""An upright rectangle of pixels, in which overlays are found and recorded."""

from typing import NamedTuple

import cv2
import numpy as np

from microfacies.readers.contents import Box
from microfacies.views.view import Raster


class Rectangle(NamedTuple):
    """`right` and `bottom` lie just past it, as in a slice. Its methods give a new one."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, pixels: Raster) -> "Rectangle":
        return cls(0, 0, pixels.shape[1], pixels.shape[0])

    @classmethod
    def bounding(cls, area: Raster) -> "Rectangle":
        """The least rectangle round a mask's true pixels, or round an OpenCV contour."""
        x, y, width, height = cv2.boundingRect(area.view(np.uint8) if area.dtype == bool else area)
        return cls(x, y, x + width, y + height)

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def to_box(self, across: float, down: float) -> Box:
        """As a view's box, in pixels that are `across` and `down` times as many."""
        x, y = round(self.left * across), round(self.top * down)
        return x, y, round(self.right * across) - x, round(self.bottom * down) - y

    def transpose(self) -> "Rectangle":
        return Rectangle(self.top, self.left, self.bottom, self.right)

    def move(self, x: int, y: int) -> "Rectangle":
        return Rectangle(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def locate(self, part: "Rectangle", transposed: bool = False) -> "Rectangle":
        """Where a `part`, found within this rectangle or its transpose, lies in the picture."""
        return (part.transpose() if transposed else part).move(self.left, self.top)

    def scale(self, factor: int) -> "Rectangle":
        return Rectangle(*(side * factor for side in self))

    def grow(self, across: int, down: int, within: Raster) -> "Rectangle":
        rows, columns = within.shape[:2]
        left, top = max(self.left - across, 0), max(self.top - down, 0)
        right, bottom = min(self.right + across, columns), min(self.bottom + down, rows)
        return Rectangle(left, top, right, bottom)

    def join(self, other: "Rectangle") -> "Rectangle":
        """The least rectangle that holds both."""
        left, top = min(self.left, other.left), min(self.top, other.top)
        return Rectangle(left, top, max(self.right, other.right), max(self.bottom, other.bottom))

    def gaps(self, other: "Rectangle") -> tuple[int, int]:
        """The room between the two, across and down. Both are negative where they overlap."""
        across = max(self.left - other.right, other.left - self.right)
        return across, max(self.top - other.bottom, other.top - self.bottom)

    def split_sides(self, pixels: Raster) -> list[Raster]:
        """The rows above it and those below, each from it outward. An empty side is left out."""
        return [side for side in (pixels[: self.top][::-1], pixels[self.bottom :]) if len(side)]

    def holds(self, other: "Rectangle") -> bool:
        return self.join(other) == self
