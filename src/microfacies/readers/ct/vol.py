"""A scanner's .vol, described by a GE / Waygate .pcr or a Nikon / VG .vgi."""

from pathlib import Path

import numpy as np

from microfacies.readers.ct.flat import Storage, locate_data, open_flat
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.text_headers import parse_numbers, parse_sizes, read_sections
from microfacies.readers.ct.volume import Volume
from microfacies.readers.errors import blame_file

_DATA_ENTRY = {".pcr": ("volumedata", "vol_file"), ".vgi": ("file1", "name")}
_PCR_TYPES = {"1": "u1", "5": "<u2", "10": "<f4"}
_VGI_KINDS = {"unsigned integer": "u", "signed integer": "i", "integer": "i", "float": "f"}


def find_vol(header: Path) -> Path:
    """The data file of a .pcr or a .vgi."""
    section, key = _DATA_ENTRY[header.suffix.lower()]
    name = read_sections(header)[section].get(key)
    # People rename the pair and leave the old name inside the header.
    namesake = header.with_suffix(".vol")
    return namesake if namesake.is_file() or not name else locate_data(header, name)


def open_pcr(scan: Scan, hints: Hints) -> Volume:
    header = scan.path
    fields = read_sections(header)["volumedata"]
    if fields["format"] not in _PCR_TYPES:
        raise blame_file(
            header,
            f"Format={fields['format']} is not known. Export the volume as 8-bit, 16-bit or float.",
        )
    shape = [int(fields[f"volume_size{axis}"]) for axis in "zyx"]
    return open_flat(
        Storage(scan.files[-1], shape, np.dtype(_PCR_TYPES[fields["format"]])),
        spacing=Spacing(parse_numbers(fields.get("voxelsizerec", "")) * 3, "mm", header.name),
    )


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
    offset = int(fields.get("skipheader", 0))
    return open_flat(
        Storage(scan.files[-1], parse_sizes(fields["size"]), dtype, offset),
        spacing=Spacing(
            parse_numbers(geometry.get("resolution", "")), geometry.get("unit"), header.name
        ),
    )
