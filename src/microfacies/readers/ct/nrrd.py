"""NRRD, attached or detached (teem.sourceforge.net/nrrd/format.html)."""

import math
import re
from pathlib import Path

import numpy as np

from microfacies.readers.ct.flat import Codec, Storage, locate_data, open_flat
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.text_headers import (
    HEADER_BYTES,
    decode_header,
    parse_numbers,
    parse_sizes,
)
from microfacies.readers.ct.volume import Volume
from microfacies.readers.errors import blame_file

_TYPES = {
    spelling: code
    for code, spellings in {
        "i1": "signed char,int8",
        "u1": "uchar,unsigned char,uint8",
        "i2": "short,short int,signed short,signed short int,int16",
        "u2": "ushort,unsigned short,unsigned short int,uint16",
        "i4": "int,signed int,int32",
        "u4": "uint,unsigned int,uint32",
        "i8": "longlong,long long,long long int,signed long long,signed long long int,int64",
        "u8": "ulonglong,unsigned long long,unsigned long long int,uint64",
        "f4": "float",
        "f8": "double",
    }.items()
    for spelling in spellings.split(",")
}
_CODECS: dict[str, Codec | None] = {
    "raw": None,
    "gzip": "deflate",
    "gz": "deflate",
    "bzip2": "bzip2",
    "bz2": "bzip2",
}


def _read_header(path: Path) -> tuple[dict[str, str], int]:
    """The fields, named without spaces as the format allows, and the header's length."""
    fields = {}
    with path.open("rb") as file:
        if not file.readline(16).startswith(b"NRRD"):
            raise ValueError("it does not start with NRRD")
        while line := decode_header(file.readline(HEADER_BYTES)).strip():
            # A writer's own `key:=value` pair is no field, whatever its key.
            is_pair = ":=" in line.partition(": ")[0]
            key, _, value = line.partition(":=" if is_pair else ":")
            key += ":=" * is_pair
            fields[key.lower().replace(" ", "")] = value.strip()
        return fields, file.tell()


def find_nrrd_data(header: Path) -> Path:
    """The file that holds the voxels; `header` itself where they are attached."""
    name = _read_header(header)[0].get("datafile")
    return locate_data(header, name) if name else header


def open_nrrd(scan: Scan, hints: Hints) -> Volume:
    header, data = scan.path, scan.files[-1]
    fields, length = _read_header(header)
    encoding, spelling = fields["encoding"].lower(), fields["type"].lower().removesuffix("_t")
    if encoding not in _CODECS or spelling not in _TYPES:
        raise blame_file(
            header,
            f'"{spelling}" values in {encoding} encoding are not read. '
            "Save grey levels with raw or gzip encoding.",
        )
    if re.search("color|vector|list|complex", fields.get("kinds", ""), re.IGNORECASE):
        raise blame_file(header, "has several values per voxel. Export one channel of one scan.")
    with data.open("rb") as file:
        file.seek(length if data == header else 0)
        for _ in range(min(int(fields.get("lineskip", 0)), HEADER_BYTES)):
            file.readline(HEADER_BYTES)
        offset = file.tell()
    storage = Storage(
        data,
        parse_sizes(fields["sizes"]),
        np.dtype((">" if fields.get("endian", "").lower() == "big" else "<") + _TYPES[spelling]),
        offset,
        _CODECS[encoding],
        skip=int(fields.get("byteskip", 0)),
        trailer=data == header,
    )
    # 3D Slicer describes each segment of a segmentation in the header.
    segmented = "segment0_id:=" in fields
    return open_flat(storage, spacing=_read_spacing(header, fields), segmented=segmented)


def _read_spacing(header: Path, fields: dict[str, str]) -> Spacing:
    vectors = re.findall(r"\((.*?)\)", fields.get("spacedirections", ""))
    steps = [math.hypot(*map(float, vector.split(","))) for vector in vectors]
    units = set(re.findall(r'"(.*?)"', fields.get("spaceunits", fields.get("units", ""))))
    unit = units.pop() if len(units) == 1 else None
    return Spacing(steps or parse_numbers(fields.get("spacings", "")), unit, header.name)
