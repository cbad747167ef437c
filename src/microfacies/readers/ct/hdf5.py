"""HDF5, and what NetCDF shares with it: the lock, the chunk cache and the choice of a dataset."""

import math
import threading
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from microfacies.errors import listed
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.stack import Stack, unreadable

#: The HDF5 and NetCDF C libraries are not thread-safe, even across files.
LOCK = threading.RLock()
#: A prime, as HDF5 asks, and well above the number of chunks that cover a slice.
CACHE_SLOTS = 20011
_MOST_CACHE_BYTES = 160 << 20


def cache_bytes(shape: Sequence[int], chunks: Sequence[int], itemsize: int) -> int:
    """Room for one layer of chunks, so that the slices in it share one decompression."""
    across = math.prod(-(-size // chunk) for size, chunk in zip(shape[1:], chunks[1:], strict=True))
    layer = across * math.prod(chunks) * itemsize
    # A cache that holds part of a layer is emptied before any of it is used again.
    return layer if layer <= _MOST_CACHE_BYTES else 1 << 20


def choose_variable(
    path: Path, names: Collection[str], wanted: str | None, usual: Collection[str] = ()
) -> str:
    """The 3D dataset that the user named, or the only one, or the only one among `usual`."""
    if not names:
        raise unreadable(path, "holds no 3D dataset. Export the reconstructed volume.")
    if wanted:
        if wanted.strip("/") in names:
            return wanted.strip("/")
        cause = f'has no 3D dataset "{wanted}"'
    else:
        candidates = [name for name in names if name in usual] or list(names)
        if len(candidates) == 1:
            return candidates[0]
        cause = "holds several 3D datasets"
    raise unreadable(
        path,
        f"{cause}. Choose with --variable (or the variable column) from: {listed(names, 12)}.",
    )


def open_hdf5(scan: Scan, hints: Hints) -> Stack:
    import h5py

    path = scan.path
    with LOCK, ExitStack() as opened:
        # Without locking, files on read-only network shares open too.
        file = opened.enter_context(h5py.File(path, "r", locking=False))
        everything: list[str] = []
        file.visit(everything.append)
        names = [name for name in everything if getattr(file[name], "ndim", 0) == 3]
        # Data Exchange keeps a synchrotron's projections beside their angles and flat fields.
        if not hints.variable and {"exchange/theta", "exchange/data_white"} & set(everything):
            raise unreadable(
                path,
                "holds projections, not slices. Reconstruct the scan, "
                "or name a reconstructed dataset with --variable.",
            )
        name = choose_variable(path, names, hints.variable)
        shape, dtype, chunks = file[name].shape, file[name].dtype, file[name].chunks
        access = h5py.h5p.create(h5py.h5p.DATASET_ACCESS)
        if chunks:
            access.set_chunk_cache(CACHE_SLOTS, cache_bytes(shape, chunks, dtype.itemsize), 1.0)
        dataset = h5py.Dataset(h5py.h5d.open(file.id, name.encode(), access))

        def fetch(index: int) -> NDArray[Any]:
            with LOCK:
                pixels: NDArray[Any] = dataset[index]
            return pixels

        def release() -> None:
            with LOCK:
                file.close()

        # The attribute of Fiji's and ilastik's HDF5, in z, y, x order.
        steps = list(dataset.attrs.get("element_size_um", ()))[::-1]
        spacing = Spacing(steps, "um", f"element_size_um of {path.name}")
        stack = Stack(path, shape, dtype, fetch, spacing=spacing, release=release)
        opened.pop_all()
        return stack
