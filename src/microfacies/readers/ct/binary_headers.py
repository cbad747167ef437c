"""Volumes that start with a binary header: NIfTI and NumPy's .npy."""

import gzip
import io
import math
import struct

import numpy as np

from microfacies.readers.ct.flat import HEADER_BYTES, FlatVolume
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.volume import Volume, check_shape
from microfacies.readers.errors import blame_file
from microfacies.readers.units import Spacing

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
#: The largest .npy in Fortran order that is read.
_LOADED_WHOLE_BYTES = 256 << 20


def open_nifti(scan: Scan, hints: Hints) -> Volume:
    """Open NIfTI-1 or NIfTI-2, plain or gzipped. Voxels keep their stored orientation."""
    path = scan.path
    zipped = path.suffix.lower() == ".gz"
    with gzip.open(path) if zipped else path.open("rb") as file:
        header = file.read(max(_LENGTHS))
    # The first field is the header's length, which tells the byte order and the version.
    order = "<" if struct.unpack_from("<i", header)[0] in _LENGTHS else ">"
    if (length := struct.unpack_from(order + "i", header)[0]) not in _LENGTHS:
        raise ValueError("it has no NIfTI header")
    fields = {}
    for name, places in _FIELDS.items():
        offset, code = places[_LENGTHS.index(length)]
        fields[name] = struct.unpack_from(order + code, header, offset)
    if (datatype := fields["datatype"][0]) not in _TYPES:
        raise blame_file(
            path, f"has datatype {datatype}, not grey levels. Export it as 8-bit, 16-bit or float."
        )
    rank, *sizes = fields["dim"]
    slope, intercept = fields["scl"]
    return FlatVolume(
        path,
        sizes[:rank][::-1],
        np.dtype(order + _TYPES[datatype]),
        codec="deflate" if zipped else None,
        # Four bytes that announce extensions always follow the header.
        skip=max(int(fields["vox_offset"][0]), length + 4),
        trailer=True,
        spacing=Spacing(fields["pixdim"][1:4], _UNITS.get(fields["units"][0] & 7), path.name),
        segmented=fields["intent"][0] == _INTENT_LABEL,
        # A slope of zero or NaN means that the values are not scaled.
        rescale=(slope, intercept) if slope and math.isfinite(slope + intercept) else (1, 0),
    ).open()


def open_npy(scan: Scan, hints: Hints) -> Volume:
    """Open an array of slices, rows and columns. Nothing is unpickled."""
    path = scan.path
    with path.open("rb") as file:
        header = io.BytesIO(file.read(HEADER_BYTES))
    if np.lib.format.read_magic(header) == (1, 0):
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(header)
    else:
        shape, fortran, dtype = np.lib.format.read_array_header_2_0(header)
    if dtype.hasobject:
        raise blame_file(path, "holds pickled objects, which are never loaded. Save plain numbers.")
    if not fortran:
        return FlatVolume(path, shape, dtype, header.tell(), trailer=True).open()
    # In Fortran order each slice is spread over the whole file.
    if path.stat().st_size > _LOADED_WHOLE_BYTES:
        raise blame_file(
            path,
            "is in Fortran order, and too large to load whole. "
            "Save it with np.save(path, np.ascontiguousarray(volume)).",
        )
    sizes = check_shape(path, shape)
    if header.tell() + math.prod(sizes) * dtype.itemsize > path.stat().st_size:
        raise ValueError("it holds fewer voxels than it declares")
    array = np.load(path, allow_pickle=False).reshape(sizes)
    return Volume(path, shape, dtype, lambda index: array[index].copy())
