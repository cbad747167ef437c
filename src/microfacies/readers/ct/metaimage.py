"""MetaImage, as one .mha or as an .mhd beside its data."""

import re
from pathlib import Path

import numpy as np

from microfacies.readers.ct.flat import Layout, beside, flat_volume
from microfacies.readers.ct.headers import HEADER_BYTES, decoded, numbers, slowest_first
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.stack import Stack, unreadable

_TYPES = {
    "MET_CHAR": "i1",
    "MET_UCHAR": "u1",
    "MET_SHORT": "i2",
    "MET_USHORT": "u2",
    "MET_INT": "i4",
    "MET_UINT": "u4",
    "MET_LONG": "i4",
    "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8",
    "MET_ULONG_LONG": "u8",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}


def _read_header(path: Path) -> tuple[dict[str, str], int]:
    """The fields up to ElementDataFile, which ends the header, and the header's length."""
    fields: dict[str, str] = {}
    with path.open("rb") as file:
        while "ElementDataFile" not in fields and file.tell() < HEADER_BYTES:
            if not (line := file.readline(HEADER_BYTES)):
                break
            key, _, value = decoded(line).partition("=")
            fields[key.strip()] = value.strip()
        return fields, file.tell()


def metaimage_data(header: Path) -> Path:
    """The file that holds the voxels; `header` itself where they are attached."""
    name = _read_header(header)[0]["ElementDataFile"]
    if re.match(r"LIST\b|.*%\d*d", name):
        raise unreadable(header, "lists one data file per slice. Save it as a single .mha.")
    return header if name.upper() == "LOCAL" else beside(header, name)


def open_metaimage(scan: Scan, hints: Hints) -> Stack:
    header, data = scan.path, metaimage_data(scan.path)
    fields, length = _read_header(header)
    true = {key for key, value in fields.items() if value.lower() in ("true", "1")}
    if (
        fields["ElementType"] not in _TYPES
        or fields.get("ElementNumberOfChannels", "1") != "1"
        or fields.get("BinaryData", "").lower() == "false"
    ):
        raise unreadable(
            header, "does not hold one binary grey level per voxel. Export one channel as binary."
        )
    order = ">" if true & {"ElementByteOrderMSB", "BinaryDataByteOrderMSB"} else "<"
    stated = int(fields.get("HeaderSize", 0))
    layout = Layout(
        data,
        slowest_first(fields["DimSize"]),
        np.dtype(order + _TYPES[fields["ElementType"]]),
        max(stated, length if data == header else 0),
        # Pore-network tools name a .raw.gz and leave CompressedData out.
        "deflate" if "CompressedData" in true or data.suffix == ".gz" else None,
        skip=-1 if stated == -1 else 0,
        trailer=data == header,
    )
    # The format has no unit: medical tools mean millimetres, and digital-rock tools micrometres.
    steps = numbers(fields.get("ElementSpacing", fields.get("ElementSize", "")))
    return flat_volume(layout, spacing=Spacing(steps, None, header.name))
