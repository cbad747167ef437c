"""NumPy's .npy, as slices, rows, columns. Only the header is parsed, so nothing is unpickled."""

import math

import numpy as np

from microfacies.readers.ct.flat import Layout, flat_volume
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.stack import Stack, as_volume_shape, unreadable
from microfacies.readers.lengths import Bounded

_LOADED_WHOLE_BYTES = 256 << 20


def open_npy(scan: Scan, hints: Hints) -> Stack:
    path = scan.path
    with Bounded(path) as file:
        if np.lib.format.read_magic(file) == (1, 0):
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        else:
            shape, fortran, dtype = np.lib.format.read_array_header_2_0(file)
        offset = file.tell()
    if dtype.hasobject:
        raise unreadable(path, "holds pickled objects, which are never loaded. Save plain numbers.")
    if not fortran:
        return flat_volume(Layout(path, shape, dtype, offset, trailer=True))
    # In Fortran order each slice is spread over the whole file.
    if path.stat().st_size > _LOADED_WHOLE_BYTES:
        raise unreadable(
            path,
            "is in Fortran order, and too large to load whole. "
            "Save it with np.save(path, np.ascontiguousarray(volume)).",
        )
    sizes = as_volume_shape(path, shape)
    if offset + math.prod(sizes) * dtype.itemsize > path.stat().st_size:
        raise ValueError("it holds fewer voxels than it declares")
    array = np.load(path, allow_pickle=False).reshape(sizes)
    return Stack(path, shape, dtype, lambda index: array[index].copy())
