"""A scanner's .vol, described by a GE / Waygate .pcr or a Nikon / VG .vgi."""

from pathlib import Path

import numpy as np

from microfacies.readers.ct.flat import Layout, beside, flat_volume
from microfacies.readers.ct.headers import numbers, read_sections, slowest_first
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.stack import Stack, unreadable

_PCR_TYPES = {"1": "u1", "5": "<u2", "10": "<f4"}
_VGI_KINDS = {"unsigned integer": "u", "signed integer": "i", "integer": "i", "float": "f"}


def pcr_data(header: Path) -> Path:
    """The .vol of a .pcr."""
    return _renamed_or(header, read_sections(header)["volumedata"].get("vol_file"))


def vgi_data(header: Path) -> Path:
    """The data file of a .vgi."""
    return _renamed_or(header, read_sections(header)["file1"].get("name"))


def _renamed_or(header: Path, name: str | None) -> Path:
    # People rename the pair and leave the old name inside the header.
    twin = header.with_suffix(".vol")
    return twin if twin.is_file() or not name else beside(header, name)


def open_pcr(scan: Scan, hints: Hints) -> Stack:
    header = scan.path
    fields = read_sections(header)["volumedata"]
    if fields["format"] not in _PCR_TYPES:
        raise unreadable(
            header,
            f"Format={fields['format']} is not known. Export the volume as 8-bit, 16-bit or float.",
        )
    shape = [int(fields[f"volume_size{axis}"]) for axis in "zyx"]
    return flat_volume(
        Layout(pcr_data(header), shape, np.dtype(_PCR_TYPES[fields["format"]])),
        spacing=Spacing(numbers(fields.get("voxelsizerec", "")) * 3, "mm", header.name),
    )


def open_vgi(scan: Scan, hints: Hints) -> Stack:
    header = scan.path
    sections = read_sections(header)
    fields, geometry = sections["file1"], sections.get("geometry", {})
    kind = _VGI_KINDS.get(fields["datatype"].lower())
    if kind is None or "file2" in sections:
        raise unreadable(
            header, "describes something other than one file of grey voxels. Export a single .vol."
        )
    order = ">" if "big" in fields.get("endian", "").lower() else "<"
    dtype = np.dtype(f"{order}{kind}{int(fields['bitsperelement']) // 8}")
    offset = int(fields.get("skipheader", 0))
    return flat_volume(
        Layout(vgi_data(header), slowest_first(fields["size"]), dtype, offset),
        spacing=Spacing(numbers(geometry.get("resolution", "")), geometry.get("unit"), header.name),
    )
