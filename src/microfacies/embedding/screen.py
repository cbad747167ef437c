"""The vectors by which every method notices another rock or another magnification.

A network's own vector holds little but what parts its classes, and 23 features hold less. So all
methods are screened with the default method's embedding, which that method has made already.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import cv2
import numpy as np

from microfacies.arrays import Floats
from microfacies.embedding.backbone import load_backbone
from microfacies.embedding.cameras import retake
from microfacies.embedding.extract import Step
from microfacies.embedding.graph import Graph
from microfacies.embedding.vectors import CELL, Crop, Embedding, choose_pixels, seed_generator
from microfacies.runtime.progress import Progress
from microfacies.runtime.workstore import digest
from microfacies.views.view import Extent, Pixels, View, resize

#: Copies are shrunk so many times, as from a 10X objective to a 2.5X.
ZOOM = 4
#: A camera has about so many times the working resolution, and its faults are drawn at that.
_CAMERA_ZOOM = 1.7


class ScreenRow(IntEnum):
    """The rows that `Screen.prepare` gives. `Screen.encode` gives the first, or the first two."""

    #: The view, shrunk to a small picture.
    SHRUNK = 0
    #: The view itself. Where the method's own vector serves, it is not made again.
    WHOLE = 1
    #: A retaken one is turned, and seen through another camera.
    WHOLE_RETAKEN = 2
    SHRUNK_RETAKEN = -4
    #: The view's middle, as large as SHRUNK, so that size cannot tell the two apart.
    MIDDLE = -3
    MIDDLE_RETAKEN = -2
    #: The view, shrunk two to four times and repeated until it is as large as WHOLE.
    TILED = -1


@dataclass(frozen=True)
class Screen:
    """Embeds a view and its shrunk copies, in the rows that `ScreenRow` names."""

    embedding: Embedding
    #: Whether the method's vectors are this embedding's.
    shared: bool

    @property
    def encode(self) -> Step:
        return Step(digest("screen-2", self.embedding.encode.key, self.shared), self._encode)

    @property
    def prepare(self) -> Step:
        return Step(digest("shots-4", self.encode.key), self._prepare)

    def _encode(self, view: View) -> Floats:
        crop = self.embedding.cut(view)[0]
        return self._embed([_fit_to_cells(_zoom_out(crop)), *[crop] * (not self.shared)])

    def _prepare(self, view: View) -> Floats:
        crop, larger = (self.embedding.cut(view, spare)[0] for spare in (1, 2))
        rng, turned = seed_generator(crop), crop.turn(False, 1)
        shrunk, shrunk_turned = _zoom_out(crop), _zoom_out(turned)
        retaken = larger.turn(False, 1).retake(rng)
        zoom = ZOOM ** rng.uniform(0.5, 1)
        if rng.random() < 0.5:
            tiled = _mirror_to(_zoom_out(crop, zoom), crop.size)
        else:
            tiled = _mirror_to(_retake_shrunk(_zoom_out(turned, zoom), rng), turned.size)
        return self._embed(
            [
                _fit_to_cells(shrunk),
                *[crop, retaken] * (not self.shared),
                _fit_to_cells(_retake_shrunk(shrunk_turned, rng)),
                _fit_to_cells(_cut_middle(crop, shrunk.size)),
                _fit_to_cells(_cut_middle(retaken, shrunk_turned.size)),
                tiled,
            ]
        )

    def _embed(self, crops: Sequence[Crop]) -> Floats:
        return np.stack([self.embedding.embed(crop) for crop in crops])


def choose_screen(
    own: Embedding | None, backbone: str | None, extents: Sequence[Extent], progress: Progress
) -> Screen | None:
    """Give a method its screen. One whose `own` embedding has a stated scale needs none."""
    if own:
        return None if own.scale_um else Screen(own, True)
    graph = load_backbone(backbone, progress)
    return Screen(Embedding(graph, pixels=choose_pixels(extents)), False)


def restore_screen(own: Embedding | None, graph: bytes | None, pixels: int) -> Screen:
    """Rebuild a stored screen. It has no `graph` where it shares the method's `own` embedding."""
    if graph is not None:
        return Screen(Embedding(Graph(graph), pixels=pixels), False)
    if own is None:
        raise ValueError("it has no network to screen with")
    return Screen(own, True)


def _zoom_out(crop: Crop, zoom: float = ZOOM) -> Crop:
    if zoom == ZOOM:  # Halving has a fast path, which twice over is quicker than one step.
        return _zoom_out(_zoom_out(crop, 2), 2)
    width, height = crop.size
    return replace(crop, size=(round(width / zoom), round(height / zoom))).shrink()


def _cut_middle(crop: Crop, size: tuple[int, int]) -> Crop:
    left, top = ((whole - part) // 2 for whole, part in zip(crop.size, size, strict=True))
    return crop.map(lambda plane: plane[top : top + size[1], left : left + size[0]], size)


def _fit_to_cells(crop: Crop) -> Crop:
    """Cut or extend to whole cells, of which the network needs two a side."""
    width, height = (CELL * max(2, side // CELL) for side in crop.size)
    return _mirror_to(crop, (width, height))


def _mirror_to(crop: Crop, size: tuple[int, int]) -> Crop:
    """Mirror outward, or cut, to `size`."""
    across, down = (max(0, new - old) for new, old in zip(size, crop.size, strict=True))

    def tile(plane: Pixels) -> Pixels:
        tiled = cv2.copyMakeBorder(plane, 0, down, 0, across, cv2.BORDER_REFLECT)
        return np.asarray(tiled[: size[1], : size[0]], np.uint8)

    return crop.map(tile, size)


def _retake_shrunk(crop: Crop, rng: np.random.Generator) -> Crop:
    size = [math.ceil(side * _CAMERA_ZOOM) for side in crop.size]
    larger = cv2.resize(crop.pixels, size, interpolation=cv2.INTER_LANCZOS4)
    return replace(crop, pixels=resize(retake(np.asarray(larger, np.uint8), rng), *crop.size))
