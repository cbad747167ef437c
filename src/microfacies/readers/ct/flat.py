"""Voxels laid end to end in a file: a RAW, or the body of VOL, NRRD, MetaImage, NIfTI and .npy.

Slices are read, not mapped, because mapped pages count as the process's memory. ITK would read
three of these formats, but it inflates a compressed file whole and prints its errors.
"""

import bz2
import math
import re
import zlib
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.volume import Volume, check_shape, describe_array
from microfacies.readers.errors import COPY_AGAIN, blame_file, explain_errors
from microfacies.readers.units import Spacing

#: "deflate" covers both the gzip and the zlib wrapper.
Codec = Literal["deflate", "bzip2"]
#: More than any header needs, and little enough to read from a file that is not one.
HEADER_BYTES = 1 << 18
_BLOCK = 1 << 20

# What the name of a RAW file may state.
_SHAPE = re.compile(r"(\d+)x(\d+)x(\d+)")
# GeoSlicer: NAME_TYPE_1000_1000_1000_02214nm.raw
_GEOSLICER = re.compile(r"(?:([a-z]+)_)?(\d+)_(\d+)_(\d+)_\d+nm")
_GEOSLICER_TYPES = {"ct": "uint16", "bin": "uint8", "labels": "uint8"}
_VOXEL = re.compile(r"(?<![a-z\d.,])(\d+(?:[.,p]\d+)?)(nm|um|\u00b5m)(?![a-z])")
_TYPE_WORDS = {
    **{name: name for name in ("uint8", "int8", "uint16", "int16", "uint32", "int32")},
    **{name: name for name in ("float32", "float64")},
    **{"u8": "uint8", "8bit": "uint8", "u16": "uint16", "16bit": "uint16", "f32": "float32"},
}


@dataclass(frozen=True)
class FlatVolume:
    """What a header says of its voxels, and of where they are."""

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
    spacing: Spacing | None = None
    segmented: bool = False
    #: A slope and an intercept.
    rescale: tuple[float, float] = (1, 0)
    #: What the user is told where the file is of the wrong size.
    remedy: str = COPY_AGAIN

    def open(self) -> Volume:
        file, shape = self.file, check_shape(self.file, self.shape)
        size, (slope, intercept) = math.prod(shape[1:]) * self.dtype.itemsize, self.rescale
        if self.codec and self.skip < 0:
            raise blame_file(
                file, "counts from the end of a compressed stream. Save it uncompressed."
            )
        with explain_errors(file):
            start = 0 if self.codec else self._find_voxels(shape[0] * size)
        # The slices of a compressed stream, which starts again only when asked to go back.
        stream, last, stored = self._inflate_slices(shape[0], size), -1, bytearray()

        def rewind() -> None:
            nonlocal stream, last
            stream.close()
            stream, last = self._inflate_slices(shape[0], size), -1

        def read_stream(index: int) -> NDArray[np.uint8]:
            nonlocal last, stored
            if index < last:
                rewind()
            try:
                while last < index:
                    stored, last = next(stream), last + 1
                if index == shape[0] - 1:
                    next(stream, None)  # Reaches the checksum.
            except Exception:
                rewind()
                raise
            return np.frombuffer(stored, np.uint8).copy()

        def fetch(index: int) -> NDArray[Any]:
            at = start + index * size
            content = read_stream(index) if self.codec else np.fromfile(file, "u1", size, offset=at)
            pixels = content.view(self.dtype).reshape(shape[1:])
            is_plain = self.rescale == (1, 0)
            return pixels if is_plain else pixels.astype(np.float32) * slope + intercept

        return Volume(file, shape, self.dtype, fetch, self.spacing, self.segmented, close=rewind)

    def _find_voxels(self, needed: int) -> int:
        """The byte at which plain voxels start, once the file is seen to hold all `needed`."""
        size = self.file.stat().st_size
        start = max(size - needed, self.offset) if self.skip == -1 else self.offset + self.skip
        is_short = size < start + needed
        if is_short or (size > start + needed and not self.trailer):
            header = f" after {start:,} of header" if start else ""
            raise blame_file(
                self.file,
                f"{'cut short or ' * is_short}the wrong byte count: it has {size:,} bytes, but "
                f"{describe_array(self.shape, self.dtype)} needs {needed:,}{header}. {self.remedy}",
            )
        return start

    def _inflate_slices(self, slices: int, size: int) -> Generator[bytearray]:
        """So many `slices`, of `size` bytes each, from the compressed stream."""
        pending, skip, count = bytearray(), self.skip, 0
        for block in inflate(self.file, self.offset, self.codec):
            pending += block[skip:]
            skip = max(skip - len(block), 0)
            while len(pending) >= size and count < slices:
                yield pending[:size]
                del pending[:size]
                count += 1
            if pending and count == slices:
                if not self.trailer:
                    stated = describe_array(self.shape, self.dtype)
                    raise blame_file(self.file, f"holds more than {stated}. {self.remedy}")
                pending.clear()
        if count < slices:
            cause = f"cut short after {count} of {slices} slices."
            raise blame_file(self.file, f"{cause} {self.remedy}")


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


def open_raw(scan: Scan, hints: Hints) -> Volume:
    """Open a RAW file by the hints, or else by its name. Nothing is inferred from its size."""
    path, name = scan.path, scan.path.stem.lower()
    words = re.split(r"[^a-z\d]+", name)
    geoslicer = _GEOSLICER.search(name)
    kind = geoslicer[1] if geoslicer else ""
    named = _SHAPE.search(name) or geoslicer
    shape = hints.raw_shape or (named and tuple(map(int, named.groups()[-3:])))
    named_type = next((_TYPE_WORDS[word] for word in words if word in _TYPE_WORDS), None)
    spelling = hints.raw_dtype or named_type or _GEOSLICER_TYPES.get(kind)
    if not shape or not spelling:
        wanted = [key for key, value in (("shape", shape), ("dtype", spelling)) if not value]
        examples = {"shape": "500x500x900", "dtype": "uint16"}
        raise blame_file(
            path,
            f"a RAW file of {path.stat().st_size:,} bytes with no header, and its name gives no "
            f"{' or '.join(wanted)}. Give {' '.join(f'--raw-{k} {examples[k]}' for k in wanted)} "
            f"with your values (in a sheet: {', '.join(f'raw_{k}' for k in wanted)}), "
            "or put its .pcr, .vgi, .nhdr or .mhd beside it.",
        )
    offset = hints.raw_offset or 0
    if offset < 0:
        raise blame_file(path, f"--raw-offset (raw_offset) is {offset}. Give 0 or more bytes.")
    dtype = _parse_dtype(path, spelling)
    if not hints.raw_dtype and {"be", "bigendian"} & set(words):
        dtype = dtype.newbyteorder(">")
    return FlatVolume(
        path,
        shape[::-1],
        dtype,
        offset,
        spacing=_parse_spacing(name),
        segmented=kind in ("bin", "labels"),
        remedy="Check --raw-shape, --raw-dtype and --raw-offset (in a sheet: raw_shape, "
        "raw_dtype, raw_offset), or copy the file again.",
    ).open()


def _parse_dtype(path: Path, spelling: str) -> np.dtype[Any]:
    spelling = spelling.strip().lower()
    try:
        # NumPy takes ">u2" but not ">uint16".
        dtype = np.dtype(spelling.lstrip("<>"))
    except (TypeError, ValueError, SyntaxError):
        raise blame_file(
            path,
            f'"{spelling}" is not a type. Give --raw-dtype (raw_dtype) as uint8, uint16 or '
            'float32, or as ">u2" for big-endian.',
        ) from None
    return dtype.newbyteorder(">" if spelling.startswith(">") else "<")


def _parse_spacing(name: str) -> Spacing | None:
    sizes = _VOXEL.findall(name)
    if len(sizes) != 1:
        return None
    step = float(re.sub("[,p]", ".", sizes[0][0]))
    return Spacing((step, step, step), sizes[0][1], "the file name", one_is_default=False)
