"""Check the lengths that a header declares against the file's, before memory is set aside."""

import io
import math
import os
import re
import struct
from pathlib import Path
from typing import Any

#: Colour with transparency has four, and a few cameras add some.
_MOST_SAMPLES = 16
#: Of one strip or tile of a TIFF, once it is decoded.
_MOST_SEGMENT_BYTES = 2 << 30
_UNCOMPRESSED = 1
_HEAP = re.compile(rb"GCOL\x01\0\0\0")
_HEAPS_WITHIN = 1 << 18


class BoundedFile(io.BufferedReader):
    """A file whose `read` sets aside no more than the file holds, however much is asked for."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(os.fspath(path)))
        self._size = os.fstat(self.fileno()).st_size

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size if size is None else min(size, self._size))


def check_page(page: Any) -> None:
    """Raise ValueError where a TIFF page cannot be what its tags say."""
    size = page.parent.filehandle.size
    if page.dtype is None or not page.size:
        raise ValueError("it declares no pixels of a known type")
    if page.samplesperpixel > _MOST_SAMPLES:
        raise ValueError(f"it declares {page.samplesperpixel:,} values to a pixel")
    # Tiles may be missing from a sparse file, and YCbCr may keep its colour at a lower resolution.
    is_whole = page.compression == _UNCOMPRESSED and not (page.is_tiled or page.is_subsampled)
    bits = page.bitspersample  # It is a tuple where the colours differ in depth.
    needed = page.size * (bits if isinstance(bits, int) else min(bits)) // 8 if is_whole else 0
    if max(needed, *page.databytecounts, 0) > size:
        raise ValueError("it declares more pixels than it holds")
    if page.is_tiled and math.prod(page.chunks) * page.dtype.itemsize > _MOST_SEGMENT_BYTES:
        raise ValueError("it declares tiles too large to read")


def check_heaps(path: Path) -> None:
    """Raise ValueError where a global heap near the start of an HDF5 file has an empty entry.

    The HDF5 library steps through a heap by its entries' lengths, and never gets past that one.
    """
    with path.open("rb") as file:
        start = file.read(_HEAPS_WITHIN)
    # The superblock says how many bytes a length takes. Nearly every writer uses eight.
    if not start.startswith(b"\x89HDF") or start[14 if start[8:9] < b"\2" else 10 :][:1] != b"\10":
        return
    for heap in _HEAP.finditer(start):
        size = int.from_bytes(start[heap.end() : heap.end() + 8], "little")
        at, end = heap.start() + 16, min(heap.start() + size, len(start))
        while at + 16 <= end:
            number, length = struct.unpack_from("<H6xQ", start, at)
            if length > size or not (number or length):
                raise ValueError("its table of attributes is broken")
            # Entry 0 is the free space, whose length includes its own header.
            at += 16 + -(-length // 8) * 8 if number else length
