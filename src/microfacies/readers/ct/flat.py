"""Voxels laid end to end in a file: the body of RAW, VOL, NRRD, MetaImage, NIfTI and .npy.

Slices are read, not mapped, because mapped pages count as the process's memory. ITK would read
three of these formats, but it inflates a compressed file whole and prints its errors.
"""

import bz2
import math
import zlib
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.stack import (
    COPY_AGAIN,
    Stack,
    as_volume_shape,
    blaming,
    describe,
    unreadable,
)

#: "deflate" covers both the gzip and the zlib wrapper.
Codec = Literal["deflate", "bzip2"]
_BLOCK = 1 << 20


@dataclass(frozen=True)
class Layout:
    """Where a header says the voxels are."""

    file: Path
    #: Slowest axis first.
    shape: Sequence[int]
    dtype: np.dtype[Any]
    #: Bytes of the file before the voxels, or before the compressed stream.
    offset: int = 0
    codec: Codec | None = None
    #: Bytes to pass over after decompressing. -1 puts plain voxels at the end of the file.
    skip: int = 0
    #: Whether bytes may follow the voxels. In a bare data file they betray a wrong shape.
    trailer: bool = False


def beside(header: Path, name: str) -> Path:
    """The data file that `header` names, which may be a path on the scanner's own computer."""
    windows = PureWindowsPath(name)
    stated = header.parent / windows.as_posix()
    return stated if stated.is_file() else header.parent / windows.name


def flat_volume(
    layout: Layout,
    *,
    spacing: Spacing | None = None,
    segmented: bool = False,
    rescale: tuple[float, float] = (1, 0),
    remedy: str = COPY_AGAIN,
) -> Stack:
    """Open `layout`. `rescale` is a slope and an intercept; `remedy` answers a wrong byte count."""
    shape = as_volume_shape(layout.file, layout.shape)
    slice_bytes = math.prod(shape[1:]) * layout.dtype.itemsize
    with blaming(layout.file):
        source = (_Inflated if layout.codec else _Plain)(layout, shape[0], slice_bytes, remedy)

    def fetch(index: int) -> NDArray[Any]:
        pixels = source.read(index).view(layout.dtype).reshape(shape[1:])
        return pixels if rescale == (1, 0) else pixels.astype(np.float32) * rescale[0] + rescale[1]

    return Stack(
        layout.file,
        shape,
        layout.dtype,
        fetch,
        spacing=spacing,
        segmented=segmented,
        release=source.close,
    )


class _Plain:
    """Slices by seeking. No file stays open between reads."""

    def __init__(self, layout: Layout, slices: int, slice_bytes: int, remedy: str) -> None:
        size, needed = layout.file.stat().st_size, slices * slice_bytes
        self._file, self._slice_bytes = layout.file, slice_bytes
        self._start = layout.offset + (
            max(size - layout.offset - needed, 0) if layout.skip == -1 else layout.skip
        )
        end = self._start + needed
        if size < end or (size > end and not layout.trailer):
            header = f" after {self._start:,} of header" if self._start else ""
            raise unreadable(
                layout.file,
                f"{'cut short or ' if size < end else ''}the wrong byte count: it has {size:,} "
                f"bytes, but {describe(layout.shape, layout.dtype)} needs {needed:,}{header}. "
                f"{remedy}",
            )

    def read(self, index: int) -> NDArray[np.uint8]:
        start = self._start + index * self._slice_bytes
        return np.fromfile(self._file, np.uint8, self._slice_bytes, offset=start)

    def close(self) -> None:
        pass


class _Inflated:
    """Slices from a compressed stream, which starts again only when asked to go back."""

    def __init__(self, layout: Layout, slices: int, slice_bytes: int, remedy: str) -> None:
        if layout.skip < 0:
            raise unreadable(
                layout.file, "counts from the end of a compressed stream. Save it uncompressed."
            )
        self._layout, self._slices, self._slice_bytes = layout, slices, slice_bytes
        self._remedy = remedy
        self._stream = self._from_start()
        self._index, self._slice = -1, bytearray()

    def read(self, index: int) -> NDArray[np.uint8]:
        if index < self._index:
            self.close()
        try:
            while self._index < index:
                self._slice = next(self._stream)
                self._index += 1
            if index == self._slices - 1:
                next(self._stream, None)  # Reaches the checksum.
        except Exception:
            self.close()
            raise
        return np.frombuffer(self._slice, np.uint8).copy()

    def close(self) -> None:
        self._stream.close()
        self._stream, self._index = self._from_start(), -1

    def _from_start(self) -> Generator[bytearray]:
        layout, size = self._layout, self._slice_bytes
        pending, skip, count = bytearray(), layout.skip, 0
        for block in inflate(layout.file, layout.offset, layout.codec):
            pending += block[skip:]
            skip = max(skip - len(block), 0)
            while len(pending) >= size and count < self._slices:
                yield pending[:size]
                del pending[:size]
                count += 1
            if pending and count == self._slices:
                if not layout.trailer:
                    stated = describe(layout.shape, layout.dtype)
                    raise unreadable(layout.file, f"holds more than {stated}. {self._remedy}")
                pending.clear()
        if count < self._slices:
            raise unreadable(
                layout.file, f"cut short after {count} of {self._slices} slices. {self._remedy}"
            )


def inflate(file: Path, offset: int, codec: Codec | None) -> Generator[bytes]:
    """The decompressed bytes of `file` from `offset`, in blocks of bounded size."""
    with file.open("rb") as stream:
        stream.seek(offset)
        # Parallel compressors write several members in a row.
        data = stream.read(_BLOCK)
        while data.strip(b"\0\r\n"):
            member: Any = bz2.BZ2Decompressor() if codec == "bzip2" else zlib.decompressobj(47)
            while not member.eof:
                block = member.decompress(data, _BLOCK)
                yield block
                # zlib hands back the input it has not used; bz2 keeps it.
                data = getattr(member, "unconsumed_tail", b"")
                if not (block or data or member.eof) and not (data := stream.read(_BLOCK)):
                    return
            data = member.unused_data + stream.read(16)
