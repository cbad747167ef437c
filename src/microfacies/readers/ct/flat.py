"""Voxels laid end to end in a file: the body of RAW, VOL, NRRD, MetaImage, NIfTI and .npy.

Slices are read, not mapped, because mapped pages count as the process's memory. ITK would read
three of these formats, but it inflates a compressed file whole and prints its errors.
"""

import bz2
import math
import re
import zlib
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.volume import Volume, check_shape, describe_array
from microfacies.readers.errors import COPY_AGAIN, blame_file, explain_errors

#: "deflate" covers both the gzip and the zlib wrapper.
Codec = Literal["deflate", "bzip2"]
_BLOCK = 1 << 20


@dataclass(frozen=True)
class Storage:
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


def locate_data(header: Path, name: str) -> Path:
    """The data file that `header` names, which may be a path on the scanner's own computer."""
    windows = PureWindowsPath(name)
    stated = header.parent / windows.as_posix()
    found = stated if stated.is_file() else header.parent / windows.name
    if re.match(r"LIST\b|.*%\d*d", name) and not found.is_file():
        raise blame_file(header, "lists one data file per slice. Save it as a single file.")
    return found


def open_flat(
    storage: Storage,
    *,
    spacing: Spacing | None = None,
    segmented: bool = False,
    rescale: tuple[float, float] = (1, 0),
    remedy: str = COPY_AGAIN,
) -> Volume:
    """Open `storage`. `rescale` is a slope and an intercept; `remedy` is for a wrong size."""
    file, shape = storage.file, check_shape(storage.file, storage.shape)
    slice_bytes = math.prod(shape[1:]) * storage.dtype.itemsize
    with explain_errors(file):
        stream = _SliceStream(storage, shape[0], slice_bytes, remedy) if storage.codec else None
        start = 0 if stream else _find_voxels(storage, shape[0] * slice_bytes, remedy)

    def fetch(index: int) -> NDArray[Any]:
        at = start + index * slice_bytes
        stored = stream.read(index) if stream else np.fromfile(file, "u1", slice_bytes, offset=at)
        pixels = stored.view(storage.dtype).reshape(shape[1:])
        return pixels if rescale == (1, 0) else pixels.astype(np.float32) * rescale[0] + rescale[1]

    release = stream.close if stream else lambda: None
    return Volume(
        file, shape, storage.dtype, fetch, spacing=spacing, segmented=segmented, release=release
    )


def _find_voxels(storage: Storage, needed: int, remedy: str) -> int:
    """The byte at which uncompressed voxels start, once the file is seen to hold all `needed`."""
    size, offset = storage.file.stat().st_size, storage.offset
    start = max(size - needed, offset) if storage.skip == -1 else offset + storage.skip
    is_short = size < start + needed
    if is_short or (size > start + needed and not storage.trailer):
        header = f" after {start:,} of header" if start else ""
        raise blame_file(
            storage.file,
            f"{'cut short or ' if is_short else ''}the wrong byte count: it has {size:,} bytes, "
            f"but {describe_array(storage.shape, storage.dtype)} needs {needed:,}{header}. "
            + remedy,
        )
    return start


class _SliceStream:
    """Slices from a compressed stream, which starts again only when asked to go back."""

    def __init__(self, storage: Storage, slices: int, slice_bytes: int, remedy: str) -> None:
        if storage.skip < 0:
            raise blame_file(
                storage.file, "counts from the end of a compressed stream. Save it uncompressed."
            )
        self._storage, self._slices, self._slice_bytes = storage, slices, slice_bytes
        self._remedy = remedy
        self._stream = self._inflate_slices()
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
        self._stream, self._index = self._inflate_slices(), -1

    def _inflate_slices(self) -> Generator[bytearray]:
        storage, size = self._storage, self._slice_bytes
        pending, skip, count = bytearray(), storage.skip, 0
        for block in inflate(storage.file, storage.offset, storage.codec):
            pending += block[skip:]
            skip = max(skip - len(block), 0)
            while len(pending) >= size and count < self._slices:
                yield pending[:size]
                del pending[:size]
                count += 1
            if pending and count == self._slices:
                if not storage.trailer:
                    stated = describe_array(storage.shape, storage.dtype)
                    raise blame_file(storage.file, f"holds more than {stated}. {self._remedy}")
                pending.clear()
        if count < self._slices:
            raise blame_file(
                storage.file, f"cut short after {count} of {self._slices} slices. {self._remedy}"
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
