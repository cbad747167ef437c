"""MetaImage, as one .mha or as an .mhd beside its data."""

from pathlib import Path

import numpy as np

from microfacies.readers.ct.flat import Storage, locate_data, open_flat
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
            key, _, value = decode_header(line).partition("=")
            fields[key.strip()] = value.strip()
        return fields, file.tell()


def find_metaimage_data(header: Path) -> Path:
    """The file that holds the voxels; `header` itself where they are attached."""
    name = _read_header(header)[0]["ElementDataFile"]
    return header if name.upper() == "LOCAL" else locate_data(header, name)


def open_metaimage(scan: Scan, hints: Hints) -> Volume:
    header, data = scan.path, scan.files[-1]
    fields, length = _read_header(header)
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
    storage = Storage(
        data,
        parse_sizes(fields["DimSize"]),
        np.dtype(order + _TYPES[fields["ElementType"]]),
        max(stated, length if data == header else 0),
        # Pore-network tools name a .raw.gz and leave CompressedData out.
        "deflate" if "CompressedData" in true or data.suffix == ".gz" else None,
        skip=-1 if stated == -1 else 0,
        trailer=data == header,
    )
    # The format has no unit: medical tools mean millimetres, and digital-rock tools micrometres.
    steps = parse_numbers(fields.get("ElementSpacing", fields.get("ElementSize", "")))
    return open_flat(storage, spacing=Spacing(steps, None, header.name))
