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
from microfacies.embedding.backbone import DEFAULT_BACKBONE, load_backbone
from microfacies.embedding.cameras import retake
from microfacies.embedding.graph import Graph
from microfacies.embedding.step import Step
from microfacies.embedding.vectors import CELL, Embedding, Field, generator_for, slice_pixels
from microfacies.methods.method import Method, Options, Predictor
from microfacies.methods.texture import Texture, TexturePredictor
from microfacies.runtime.progress import Progress
from microfacies.runtime.workstore import digest
from microfacies.views.view import Extent, Pixels, View, resized

#: Copies are shrunk so many times, as from a 10X objective to a 2.5X.
ZOOM = 4
#: A camera has about so many times the working resolution, and its faults are drawn at that.
_CAMERA_ZOOM = 1.7


class Shot(IntEnum):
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
    embedding: Embedding
    #: Whether the method's vectors are this embedding's.
    shared: bool

    @property
    def encode(self) -> Step:
        return Step(digest("screen-2", self.embedding.key, self.shared), self._encode)

    @property
    def prepare(self) -> Step:
        return Step(digest("shots-4", self.encode.key), self._prepare)

    def _encode(self, view: View) -> Floats:
        field = self.embedding.shrink_fields(view)[0]
        return self._embed([_small(_shrunk(field)), *[field] * (not self.shared)])

    def _prepare(self, view: View) -> Floats:
        source = self.embedding.fields(view)[0]
        field = source.shrink()
        rng, turned = generator_for(field), field.turn(False, 1)
        shrunk, shrunk_turned = _shrunk(field), _shrunk(turned)
        retaken = source.shrink(spare=2).turn(False, 1).retake(rng)
        zoom = ZOOM ** rng.uniform(0.5, 1)
        if rng.random() < 0.5:
            tiled = _tiled(_shrunk(field, zoom), field.size)
        else:
            tiled = _tiled(_retake_small(_shrunk(turned, zoom), rng), turned.size)
        return self._embed(
            [
                _small(shrunk),
                *[field, retaken] * (not self.shared),
                _small(_retake_small(shrunk_turned, rng)),
                _small(_middle(field, shrunk.size)),
                _small(_middle(retaken, shrunk_turned.size)),
                tiled,
            ]
        )

    def _embed(self, fields: Sequence[Field]) -> Floats:
        return np.stack([self.embedding.embed(field) for field in fields])


def choose_screen(
    method: Method, options: Options, extents: Sequence[Extent], progress: Progress
) -> Screen | None:
    """The screen for a method. One that works at a stated scale, on its own vectors, needs none."""
    if isinstance(method, Texture):
        return None if method.embedding.scale_um else Screen(method.embedding, True)
    embedding = Embedding(load_backbone(options.backbone or DEFAULT_BACKBONE, progress))
    is_scan = bool(extents) and extents[0].view == "slice"
    return Screen(replace(embedding, pixels=slice_pixels(extents)) if is_scan else embedding, False)


def restore_screen(predictor: Predictor, graph: bytes | None, pixels: int) -> Screen:
    """A stored screen. It has no `graph` of its own where it shares that of `predictor`."""
    if graph is not None:
        return Screen(Embedding(Graph(graph), pixels=pixels), False)
    if not isinstance(predictor, TexturePredictor):
        raise ValueError("it has no network to screen with")
    return Screen(predictor.embedding, True)


def _shrunk(field: Field, zoom: float = ZOOM) -> Field:
    if zoom == ZOOM:  # Halving has a fast path, which twice over is quicker than one step.
        return _shrunk(_shrunk(field, 2), 2)
    width, height = field.size
    return replace(field, size=(round(width / zoom), round(height / zoom))).shrink()


def _middle(field: Field, size: tuple[int, int]) -> Field:
    left, top = ((whole - part) // 2 for whole, part in zip(field.size, size, strict=True))
    return field.map(lambda plane: plane[top : top + size[1], left : left + size[0]], size)


def _small(field: Field) -> Field:
    """Cut or extended to whole cells, of which the network needs two a side."""
    width, height = (CELL * max(2, side // CELL) for side in field.size)
    return _tiled(field, (width, height))


def _tiled(field: Field, size: tuple[int, int]) -> Field:
    """Mirrored outward, or cut, to `size`."""
    across, down = (max(0, new - old) for new, old in zip(size, field.size, strict=True))

    def tile(plane: Pixels) -> Pixels:
        tiled = cv2.copyMakeBorder(plane, 0, down, 0, across, cv2.BORDER_REFLECT)
        return np.asarray(tiled[: size[1], : size[0]], np.uint8)

    return field.map(tile, size)


def _retake_small(field: Field, rng: np.random.Generator) -> Field:
    size = [math.ceil(side * _CAMERA_ZOOM) for side in field.size]
    larger = cv2.resize(field.pixels, size, interpolation=cv2.INTER_LANCZOS4)
    return replace(field, pixels=resized(retake(np.asarray(larger, np.uint8), rng), *field.size))
