"""NIfTI-1 and NIfTI-2 in one file, plain or gzipped. Voxels keep their stored orientation."""

import gzip
import math
import struct
from typing import Any

import numpy as np

from microfacies.readers.ct.flat import Storage, open_flat
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.volume import Volume
from microfacies.readers.errors import blame_file

#: Of the header of NIfTI-1 and of NIfTI-2.
_LENGTHS = (348, 540)
#: Each field's byte offset and struct code in those, from nifti1.h and nifti2.h.
_FIELDS = {
    "dim": ((40, "8h"), (16, "8q")),
    "intent": ((68, "h"), (504, "i")),
    "datatype": ((70, "h"), (12, "h")),
    "pixdim": ((76, "8f"), (104, "8d")),
    "vox_offset": ((108, "f"), (168, "q")),
    "scl": ((112, "2f"), (176, "2d")),
    "units": ((123, "B"), (500, "i")),
}
_TYPES = {
    **{2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8"},
    **{256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"},
}
_UNITS = {1: "m", 2: "mm", 3: "um"}
_INTENT_LABEL = 1002


def open_nifti(scan: Scan, hints: Hints) -> Volume:
    path = scan.path
    zipped = path.suffix.lower() == ".gz"
    with gzip.open(path) if zipped else path.open("rb") as file:
        order, length, fields = _parse(file.read(max(_LENGTHS)))
    if (datatype := fields["datatype"][0]) not in _TYPES:
        raise blame_file(
            path, f"has datatype {datatype}, not grey levels. Export it as 8-bit, 16-bit or float."
        )
    rank, *sizes = fields["dim"]
    storage = Storage(
        path,
        sizes[:rank][::-1],
        np.dtype(order + _TYPES[datatype]),
        codec="deflate" if zipped else None,
        # Four bytes that announce extensions always follow the header.
        skip=max(int(fields["vox_offset"][0]), length + 4),
        trailer=True,
    )
    slope, intercept = fields["scl"]
    return open_flat(
        storage,
        spacing=Spacing(fields["pixdim"][1:4], _UNITS.get(fields["units"][0] & 7), path.name),
        segmented=fields["intent"][0] == _INTENT_LABEL,
        # A slope of zero or NaN means that the values are not scaled.
        rescale=(slope, intercept) if slope and math.isfinite(slope + intercept) else (1, 0),
    )


def _parse(header: bytes) -> tuple[str, int, dict[str, tuple[Any, ...]]]:
    """The byte order and header length, both told by the first field, then the fields."""
    for order in "<>":
        (length,) = struct.unpack_from(order + "i", header)
        if length in _LENGTHS:
            fields = {}
            for name, places in _FIELDS.items():
                offset, code = places[_LENGTHS.index(length)]
                fields[name] = struct.unpack_from(order + code, header, offset)
            return order, length, fields
    raise ValueError("it has no NIfTI header")
