"""Headerless RAW, whose geometry comes from the user or from the file's name."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from microfacies.readers.ct.flat import Storage, open_flat
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.volume import Volume
from microfacies.readers.errors import blame_file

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
    return open_flat(
        Storage(path, shape[::-1], dtype, offset),
        spacing=_parse_spacing(name),
        segmented=kind in ("bin", "labels"),
        remedy="Check --raw-shape, --raw-dtype and --raw-offset (in a sheet: raw_shape, "
        "raw_dtype, raw_offset), or copy the file again.",
    )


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
