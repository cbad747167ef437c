"""Volumes that a text header describes: NRRD, MetaImage, and a .vol with its .pcr or .vgi."""

import math
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

import numpy as np

from microfacies.readers.ct.flat import HEADER_BYTES, Codec, FlatVolume
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.volume import Volume
from microfacies.readers.errors import blame_file
from microfacies.readers.text import decode_text
from microfacies.readers.units import Spacing

#: A scanner's code page may be any, and this one refuses no byte.
_CODE_PAGE = "latin_1"
#: NumPy's code for each of NRRD's and MetaImage's names of a type.
_TYPES = {
    spelling: code
    for code, spellings in {
        "i1": "MET_CHAR,signed char,int8",
        "u1": "MET_UCHAR,uchar,unsigned char,uint8",
        "i2": "MET_SHORT,short,short int,signed short,signed short int,int16",
        "u2": "MET_USHORT,ushort,unsigned short,unsigned short int,uint16",
        "i4": "MET_INT,MET_LONG,int,signed int,int32",
        "u4": "MET_UINT,MET_ULONG,uint,unsigned int,uint32",
        "i8": "MET_LONG_LONG,longlong,long long,long long int,signed long long,"
        "signed long long int,int64",
        "u8": "MET_ULONG_LONG,ulonglong,unsigned long long,unsigned long long int,uint64",
        "f4": "MET_FLOAT,float",
        "f8": "MET_DOUBLE,double",
    }.items()
    for spelling in spellings.split(",")
}
_NRRD_CODECS: dict[str, Codec | None] = {
    "raw": None,
    "gzip": "deflate",
    "gz": "deflate",
    "bzip2": "bzip2",
    "bz2": "bzip2",
}
_PCR_TYPES = {"1": "u1", "5": "<u2", "10": "<f4"}
_VGI_KINDS = {"unsigned integer": "u", "signed integer": "i", "integer": "i", "float": "f"}
#: The section and the key under which a scanner's header names its .vol.
_VOL_ENTRY = {".pcr": ("volumedata", "vol_file"), ".vgi": ("file1", "name")}


def read_sections(path: Path) -> dict[str, dict[str, str]]:
    """Values by section and key, both in lower case. The first of a repeated key wins.

    Scanners write these headers too loosely for configparser.
    """
    with path.open("rb") as file:
        text = decode_text(file.read(HEADER_BYTES), _CODE_PAGE)
    sections: dict[str, dict[str, str]] = {}
    section: dict[str, str] = {}
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            section = sections.setdefault(line.strip("[] ").lower(), {})
        elif "=" in line:
            key, _, value = line.partition("=")
            section.setdefault(key.strip().lower(), value.strip())
    return sections


def parse_numbers(text: str) -> list[float]:
    """Numbers between spaces, with a decimal point or the decimal comma of a European PC."""
    return [float(word.replace(",", ".")) for word in text.split()]


def _parse_sizes(sizes: str) -> list[int]:
    """An array's shape from a header's "x y z"."""
    return [int(size) for size in reversed(sizes.split())]


def _read_lines(file: BinaryIO) -> Iterator[str]:
    """Each line in turn, leaving `file` at its end, where voxels may follow."""
    while line := file.readline(HEADER_BYTES):
        yield decode_text(line, _CODE_PAGE).strip()


def _locate_data(header: Path, name: str) -> Path:
    """The data file that `header` names, which may be a path on the scanner's own computer."""
    windows = PureWindowsPath(name)
    stated = header.parent / windows.as_posix()
    found = stated if stated.is_file() else header.parent / windows.name
    if re.match(r"LIST\b|.*%\d*d", name) and not found.is_file():
        raise blame_file(header, "lists one data file per slice. Save it as a single file.")
    return found


def _read_nrrd(path: Path) -> tuple[dict[str, str], int]:
    """The fields, named without spaces as the format allows, and the header's length."""
    fields = {}
    with path.open("rb") as file:
        if not file.readline(16).startswith(b"NRRD"):
            raise ValueError("it does not start with NRRD")
        for line in takewhile(bool, _read_lines(file)):
            # A writer's own `key:=value` pair is no field, whatever its key.
            is_pair = ":=" in line.partition(": ")[0]
            key, _, value = line.partition(":=" if is_pair else ":")
            key += ":=" * is_pair
            fields[key.lower().replace(" ", "")] = value.strip()
        return fields, file.tell()


def find_nrrd_data(header: Path) -> Path:
    """The file that holds the voxels; `header` itself where they are attached."""
    name = _read_nrrd(header)[0].get("datafile")
    return _locate_data(header, name) if name else header


def open_nrrd(scan: Scan, hints: Hints) -> Volume:
    """Open an NRRD, attached or detached (teem.sourceforge.net/nrrd/format.html)."""
    header, data = scan.path, scan.files[-1]
    fields, length = _read_nrrd(header)
    encoding, spelling = fields["encoding"].lower(), fields["type"].lower().removesuffix("_t")
    if encoding not in _NRRD_CODECS or spelling not in _TYPES:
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
    order = ">" if fields.get("endian", "").lower() == "big" else "<"
    vectors = re.findall(r"\((.*?)\)", fields.get("spacedirections", ""))
    steps = [math.hypot(*map(float, vector.split(","))) for vector in vectors]
    units = set(re.findall(r'"(.*?)"', fields.get("spaceunits", fields.get("units", ""))))
    unit = units.pop() if len(units) == 1 else None
    return FlatVolume(
        data,
        _parse_sizes(fields["sizes"]),
        np.dtype(order + _TYPES[spelling]),
        offset,
        _NRRD_CODECS[encoding],
        skip=int(fields.get("byteskip", 0)),
        trailer=data == header,
        spacing=Spacing(steps or parse_numbers(fields.get("spacings", "")), unit, header.name),
        # 3D Slicer describes each segment of a segmentation in the header.
        segmented="segment0_id:=" in fields,
    ).open()


def _read_metaimage(path: Path) -> tuple[dict[str, str], int]:
    """The fields up to ElementDataFile, which ends the header, and the header's length."""
    fields = {}
    with path.open("rb") as file:
        for line in _read_lines(file):
            key, _, value = line.partition("=")
            fields[key.strip()] = value.strip()
            if "ElementDataFile" in fields or file.tell() >= HEADER_BYTES:
                break
        return fields, file.tell()


def find_metaimage_data(header: Path) -> Path:
    """The file that holds the voxels; `header` itself where they are attached."""
    name = _read_metaimage(header)[0]["ElementDataFile"]
    return header if name.upper() == "LOCAL" else _locate_data(header, name)


def open_metaimage(scan: Scan, hints: Hints) -> Volume:
    header, data = scan.path, scan.files[-1]
    fields, length = _read_metaimage(header)
    true = {key for key, value in fields.items() if value.lower() in ("true", "1")}
    if (
        fields["ElementType"] not in _TYPES
        or fields.get("ElementNumberOfChannels", "1") != "1"
        or fields.get("BinaryData", "").lower() == "false"
    ):
        raise blame_file(
            header, "does not hold one binary grey level per voxel. Export one channel as binary."
        )
    order = ">" if true & {"ElementByteOrderMSB", "BinaryDataByteOrderMSB"} else "<"
    stated = int(fields.get("HeaderSize", 0))
    steps = parse_numbers(fields.get("ElementSpacing", fields.get("ElementSize", "")))
    return FlatVolume(
        data,
        _parse_sizes(fields["DimSize"]),
        np.dtype(order + _TYPES[fields["ElementType"]]),
        max(stated, length if data == header else 0),
        # Pore-network tools name a .raw.gz and leave CompressedData out.
        "deflate" if "CompressedData" in true or data.suffix == ".gz" else None,
        skip=-1 if stated == -1 else 0,
        trailer=data == header,
        # The format has no unit: medical tools mean millimetres, digital-rock tools micrometres.
        spacing=Spacing(steps, None, header.name),
    ).open()


def find_vol(header: Path) -> Path:
    """The data file of a GE / Waygate .pcr or a Nikon / VG .vgi."""
    section, key = _VOL_ENTRY[header.suffix.lower()]
    name = read_sections(header)[section].get(key)
    # People rename the pair and leave the old name inside the header.
    namesake = header.with_suffix(".vol")
    return namesake if namesake.is_file() or not name else _locate_data(header, name)


def open_pcr(scan: Scan, hints: Hints) -> Volume:
    header = scan.path
    fields = read_sections(header)["volumedata"]
    if fields["format"] not in _PCR_TYPES:
        raise blame_file(
            header,
            f"Format={fields['format']} is not known. Export the volume as 8-bit, 16-bit or float.",
        )
    shape = [int(fields[f"volume_size{axis}"]) for axis in "zyx"]
    dtype = np.dtype(_PCR_TYPES[fields["format"]])
    spacing = Spacing(parse_numbers(fields.get("voxelsizerec", "")) * 3, "mm", header.name)
    return FlatVolume(scan.files[-1], shape, dtype, spacing=spacing).open()


def open_vgi(scan: Scan, hints: Hints) -> Volume:
    header = scan.path
    sections = read_sections(header)
    fields, geometry = sections["file1"], sections.get("geometry", {})
    kind = _VGI_KINDS.get(fields["datatype"].lower())
    if kind is None or "file2" in sections:
        raise blame_file(
            header, "describes something other than one file of grey voxels. Export a single .vol."
        )
    order = ">" if "big" in fields.get("endian", "").lower() else "<"
    dtype = np.dtype(f"{order}{kind}{int(fields['bitsperelement']) // 8}")
    shape, offset = _parse_sizes(fields["size"]), int(fields.get("skipheader", 0))
    steps = parse_numbers(geometry.get("resolution", ""))
    spacing = Spacing(steps, geometry.get("unit"), header.name)
    return FlatVolume(scan.files[-1], shape, dtype, offset, spacing=spacing).open()
