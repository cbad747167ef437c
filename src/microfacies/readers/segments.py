"""Any rectangle of one TIFF page, from just the tiles or strips that it touches."""

from collections import OrderedDict
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Mask
from microfacies.errors import UnreadableError
from microfacies.readers.contents import Box

_KEPT_BYTES = 32 << 20
#: No more than this is held decoded, so no strip may be larger.
_MOST_BYTES = 400 << 20
_PLAIN_ROWS = 64


class Segments:
    """A page's tiles or strips. The latest are kept, since neighbouring regions share them."""

    def __init__(self, page: Any) -> None:
        self._page, self._file = page, page.parent.filehandle
        self._planes, depth, self._rows, self._columns, self._samples = page.shaped
        self.channels: int = self._planes * self._samples
        # Uncompressed rows can be read in any number, though the file calls them one strip.
        self._is_plain = not page.is_tiled and page.is_contiguous and page.predictor == 1
        self._is_plain &= page.fillorder == 1 and page.bitspersample % 8 == 0
        if page.is_tiled:
            self._tall, self._wide = page.tilelength, page.tilewidth
        else:
            self._tall = _PLAIN_ROWS if self._is_plain else min(page.rowsperstrip, self._rows)
            self._wide = self._columns
        self._down, self._across = -(-self._rows // self._tall), -(-self._columns // self._wide)
        # The tiles of a volumetric page are several layers thick.
        self._thick = page.tiledepth if page.is_tiled else 1
        self._deep = -(-depth // self._thick)
        self._kept: OrderedDict[int, NDArray[Any]] = OrderedDict()
        self._row_bytes = self._wide * self._samples * page.dtype.itemsize
        self._bytes = self._thick * self._tall * self._row_bytes
        self._room = max(self._planes, _KEPT_BYTES // self._bytes)
        self._check()

    def _check(self) -> None:
        page, name = self._page, self._file.name
        if self._bytes * self._planes > _MOST_BYTES:
            raise UnreadableError(
                f"{name} is compressed in pieces too large to read one at a time. "
                "Export it as a tiled TIFF."
            )
        offsets, counts = (np.array(v, np.uint64) for v in (page.dataoffsets, page.databytecounts))
        needed = 1 if self._is_plain else self._planes * self._deep * self._down * self._across
        if self._is_plain:  # Its rows are read from where they should be, whatever the counts say.
            counts[:1] = page.nbytes
        if not needed <= len(offsets) == len(counts) or (offsets + counts).max() > self._file.size:
            raise ValueError("its tiles or strips are not all there")

    def keep_rows(self, rows: int) -> None:
        """Make room for a band of strips or of thick tiles, which the next regions need too."""
        if rows and (self._thick > 1 or not self._page.is_tiled):
            band = self._planes * self._across * (rows // self._tall + 2)
            self._room = max(self._room, min(band, _MOST_BYTES // self._bytes))

    def paste(self, region: Box, layer: int, samples: NDArray[Any], scanned: Mask) -> None:
        """Copy the stored parts of `region` to `samples`, and mark them in `scanned`."""
        x, y, width, height = region
        rows = range(y // self._tall, (y + height - 1) // self._tall + 1)
        columns = range(x // self._wide, (x + width - 1) // self._wide + 1)
        for row, column, plane in product(rows, columns, range(self._planes)):
            slab = plane * self._deep + layer // self._thick
            segment = self._fetch((slab * self._down + row) * self._across + column)
            if segment is not None:
                top, left = row * self._tall - y, column * self._wide - x
                part = segment[
                    layer % self._thick, max(0, -top) : height - top, max(0, -left) : width - left
                ]
                top, left = max(0, top), max(0, left)
                place = np.s_[top : top + part.shape[0], left : left + part.shape[1]]
                samples[*place, plane : plane + self._samples], scanned[place] = part, True

    def _fetch(self, index: int) -> NDArray[Any] | None:
        if index in self._kept:
            self._kept.move_to_end(index)
            return self._kept[index]
        if len(self._kept) >= self._room:
            self._kept.popitem(last=False)
        segment = self._read_plain(index) if self._is_plain else self._decode(index)
        if segment is not None:
            self._kept[index] = segment
        return segment

    def _decode(self, index: int) -> NDArray[Any] | None:
        page = self._page
        offset, count = page.dataoffsets[index], page.databytecounts[index]
        if not (offset and count):
            return None
        self._file.seek(offset)
        data = self._file.read(count)
        pixels, _, _ = page.decode(
            data, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader
        )
        return np.asarray(pixels)

    def _read_plain(self, index: int) -> NDArray[Any]:
        page = self._page
        slab, strip = divmod(index, self._down)
        top = strip * self._tall
        self._file.seek(page.dataoffsets[0] + (slab * self._rows + top) * self._row_bytes)
        data = self._file.read(min(self._tall, self._rows - top) * self._row_bytes)
        stored = np.frombuffer(data, page.dtype.newbyteorder(page.parent.byteorder))
        return stored.reshape(1, -1, self._columns, self._samples)
