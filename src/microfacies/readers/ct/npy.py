"""NumPy's .npy, as slices, rows, columns. Only the header is parsed, so nothing is unpickled."""

import math

import numpy as np

from microfacies.readers.bounds import BoundedFile
from microfacies.readers.ct.flat import Storage, open_flat
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.volume import Volume, check_shape
from microfacies.readers.errors import blame_file

_LOADED_WHOLE_BYTES = 256 << 20


def open_npy(scan: Scan, hints: Hints) -> Volume:
    path = scan.path
    with BoundedFile(path) as file:
        if np.lib.format.read_magic(file) == (1, 0):
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        else:
            shape, fortran, dtype = np.lib.format.read_array_header_2_0(file)
        offset = file.tell()
    if dtype.hasobject:
        raise blame_file(path, "holds pickled objects, which are never loaded. Save plain numbers.")
    if not fortran:
        return open_flat(Storage(path, shape, dtype, offset, trailer=True))
    # In Fortran order each slice is spread over the whole file.
    if path.stat().st_size > _LOADED_WHOLE_BYTES:
        raise blame_file(
            path,
            "is in Fortran order, and too large to load whole. "
            "Save it with np.save(path, np.ascontiguousarray(volume)).",
        )
    sizes = check_shape(path, shape)
    if offset + math.prod(sizes) * dtype.itemsize > path.stat().st_size:
        raise ValueError("it holds fewer voxels than it declares")
    array = np.load(path, allow_pickle=False).reshape(sizes)
    return Volume(path, shape, dtype, lambda index: array[index].copy())
