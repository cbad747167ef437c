"""The report's pictures as JPEG files, kept in the work store so that a rerun reads no image."""

import base64
import html
import io
import re
import struct
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import thread_time

import numpy as np
from PIL import Image

from microfacies.outputs.evidence_map import tint_evidence
from microfacies.record import Row
from microfacies.results.gallery import Gallery
from microfacies.runtime.resources import Runtime
from microfacies.runtime.workstore import digest
from microfacies.views.jpeg import encode_jpeg
from microfacies.views.reading import VIEWS_VERSION
from microfacies.views.view import Pixels

_QUALITY = 70
_MAP_SIDE = 1000
_SECONDS = struct.Struct("<f")


@dataclass(frozen=True)
class InlineImage:
    """A JPEG for the report. It is false where it could not be had."""

    #: Which picture of its run this is. The report carries it, so that it can be found there again.
    key: str = ""
    content: bytes = b""
    #: The seconds of one core that it took when it was first made.
    seconds: float = 0

    def __bool__(self) -> bool:
        return bool(self.content)

    def __html__(self) -> str:
        """The attributes of its `img`."""
        encoded = base64.b64encode(self.content).decode()
        return f'data-key="{self.key}" src="data:image/jpeg;base64,{encoded}"'


class PictureCache:
    """Makes a run's pictures, in any thread. One that cannot be had is empty, never an error."""

    def __init__(self, gallery: Gallery, runtime: Runtime) -> None:
        self.gallery, self.runtime = gallery, runtime
        self._recipe = digest("report picture 3", VIEWS_VERSION, gallery.recipe)
        # A model's hash, like a fold's key, covers the pixels that it learnt from.
        self._models = digest(gallery.run.model_sha256, gallery.run.fold_models)
        self._stamp = cache(lambda path: gallery.find_source({"path": path}).stamp())
        self._earlier: dict[str, str] = {}
        #: The file names of each specimen's class maps, as the earlier report has them.
        self.earlier_maps: defaultdict[str, list[str]] = defaultdict(list)

    def reuse(self, report: Path) -> None:
        """Take the pictures from an earlier `report` of the same run, if there is one.

        That needs neither the data, the model nor the work store, any of which may have gone.
        """
        page = report.read_text(encoding="utf-8") if report.is_file() else ""
        self._earlier = dict(re.findall(r'<img data-key="(\w+)" src="[^,]*,([^"]*)"', page))
        for found in re.findall(r'<figure class="map" data-of="([^"]*)" data-file="([^"]*)"', page):
            self.earlier_maps[found[0]].append(html.unescape(found[1]))

    def read_view(self, view: Row, side: int) -> InlineImage:
        return self._get(
            (_locate(view), side), view, lambda: _encode(self.gallery.read_picture(view, side))
        )

    def draw_evidence(self, view: Row, name: str | None, side: int) -> InlineImage:
        """The view, tinted where it speaks for the class `name` or, with none, a higher number."""

        def make() -> bytes:
            support = self.gallery.measure_support(view, name)
            if support is None:
                return b""
            with Image.open(io.BytesIO(self.read_view(view, side).content)) as picture:
                return _encode(tint_evidence(np.asarray(picture), support))

        what = (_locate(view), view.get("method"), view.get("fold"), name, side)
        return self._get(what, view, make, self._models)

    def read_example(self, key: str, side: int) -> InlineImage:
        def make() -> bytes:
            return _encode(self.gallery.read_example(key, side))

        return self._get((key, side), None, make, self._models)

    def draw_class_map(self, tiles: Sequence[Row]) -> bytes:
        """The class map of one scan's `tiles`, as a PNG at full size."""
        from microfacies.outputs.class_map import draw_class_map

        def make() -> bytes:
            return draw_class_map(
                self.gallery.find_source(tiles[0]), tiles, self.gallery.run.classes
            )

        return self._recall(tiles[0], ("map", tiles), make)[0]

    def shrink_class_map(self, file_name: str, tiles: Sequence[Row]) -> InlineImage:
        def make() -> bytes:
            with Image.open(io.BytesIO(self.draw_class_map(tiles))) as image:
                image.thumbnail((_MAP_SIDE, _MAP_SIDE))
                return _encode(np.asarray(image))

        return self._get(file_name, tiles[0] if tiles else None, make, tiles)

    def _get(
        self, what: object, view: Row | None, make: Callable[[], bytes], depends_on: object = None
    ) -> InlineImage:
        """Find or make a picture. `what` names it in its run, and `depends_on` among runs."""
        key = digest(what)[:12]
        if self._earlier:  # What it lacks was left out for its cost, or could not be read.
            return InlineImage(key, base64.b64decode(self._earlier.get(key, "")))
        return InlineImage(key, *self._recall(view, (what, depends_on), make))

    def _recall(
        self, view: Row | None, facts: object, make: Callable[[], bytes]
    ) -> tuple[bytes, float]:
        """What the work store has for `facts` and the view's file, or else what `make` gives."""
        store = self.runtime.store
        try:
            stamp = self._stamp(view["path"]) if view else "no file"
            key = stamp and digest(self._recipe, stamp, facts)
            if key and (kept := store.get(key)):
                return kept[_SECONDS.size :], _SECONDS.unpack_from(kept)[0]
            start = thread_time()
            content, seconds = make(), _SECONDS.pack(thread_time() - start)
            if key and content:
                store.put(key, seconds + content)
            return content, _SECONDS.unpack(seconds)[0]
        except Exception:  # A file that changed under a reader can raise anything.
            return b"", 0


def _locate(view: Row) -> list[object]:
    return [view[name] for name in ("path", "index", "x", "y", "width", "height")]


def _encode(pixels: Pixels | None) -> bytes:
    return b"" if pixels is None else encode_jpeg(pixels, _QUALITY)
