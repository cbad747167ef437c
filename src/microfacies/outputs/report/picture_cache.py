"""The report's pictures as JPEG files, kept in the work store so that a rerun reads no image."""

import io
import struct
from collections.abc import Callable, Sequence
from functools import cache
from time import thread_time

import numpy as np
from PIL import Image

from microfacies.outputs.evidence_map import overlaid
from microfacies.outputs.report.rows import Run
from microfacies.results.gallery import Gallery
from microfacies.results.results import Row
from microfacies.runtime.resources import Runtime
from microfacies.runtime.workstore import digest
from microfacies.views.build import VIEWS_VERSION
from microfacies.views.jpeg import as_jpeg
from microfacies.views.view import Pixels

_QUALITY = 70
_MAP_SIDE = 1000
_SECONDS = struct.Struct("<f")


class PictureCache:
    """Safe to share between threads. A picture that cannot be had is empty, never an error."""

    def __init__(self, gallery: Gallery, run: Run, runtime: Runtime) -> None:
        self.gallery, self.runtime, self._classes = gallery, runtime, run["classes"]
        self._recipe = digest("report picture 2", VIEWS_VERSION, gallery.recipe)
        # A model's hash, like a fold's key, covers the pixels that it learnt from.
        self._models = digest((run["model"] or {}).get("sha256"), run.get("fold_models"))
        self._stamp = cache(lambda path: gallery.source({"path": path}).stamp())

    def picture(self, view: Row, side: int) -> bytes:
        return self._kept(view, side, lambda: _jpeg(self.gallery.picture(view, side)))[0]

    def evidence(self, view: Row, name: str | None, side: int) -> tuple[bytes, float]:
        """Also the seconds of one core that it took when it was first made."""

        def make() -> bytes:
            support = self.gallery.support(view, name)
            if support is None:
                return b""
            with Image.open(io.BytesIO(self.picture(view, side))) as picture:
                return _jpeg(overlaid(np.asarray(picture), support))

        return self._kept(
            view, (self._models, view.get("method"), view.get("fold"), name, side), make
        )

    def example(self, key: str, side: int) -> bytes:
        facts = (self._models, key, side)
        return self._kept(None, facts, lambda: _jpeg(self.gallery.example(key, side)))[0]

    def class_map(self, tiles: Sequence[Row]) -> bytes:
        """A PNG."""
        from microfacies.outputs.class_map import class_map

        def make() -> bytes:
            return class_map(self.gallery.source(tiles[0]), tiles, self._classes)

        return self._kept(tiles[0], ("map", tiles), make)[0]

    def small_class_map(self, tiles: Sequence[Row]) -> bytes:
        def make() -> bytes:
            with Image.open(io.BytesIO(self.class_map(tiles))) as image:
                image.thumbnail((_MAP_SIDE, _MAP_SIDE))
                return _jpeg(np.asarray(image))

        return self._kept(tiles[0], ("small map", tiles), make)[0]

    def _kept(
        self, view: Row | None, facts: object, make: Callable[[], bytes]
    ) -> tuple[bytes, float]:
        store = self.runtime.store
        try:
            key = None
            if view is None:
                key = digest(self._recipe, facts)
            elif stamp := self._stamp(view["path"]):
                place = [view[name] for name in ("index", "x", "y", "width", "height")]
                key = digest(self._recipe, stamp, place, facts)
            if key and (kept := store.get(key)):
                return kept[_SECONDS.size :], _SECONDS.unpack_from(kept)[0]
            start = thread_time()
            content, seconds = make(), _SECONDS.pack(thread_time() - start)
            if key and content:
                store.put(key, seconds + content)
            return content, _SECONDS.unpack(seconds)[0]
        except Exception:  # A file that changed under a reader can raise anything.
            return b"", 0


def _jpeg(pixels: Pixels | None) -> bytes:
    return b"" if pixels is None else as_jpeg(pixels, _QUALITY)
