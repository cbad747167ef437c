"""HDF5, and what NetCDF shares with it: the lock, reading ahead and the choice of a dataset."""

import json
import math
import threading
from collections.abc import Callable, Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from microfacies.errors import join_names
from microfacies.readers.bounds import check_heaps
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.volume import Volume
from microfacies.readers.errors import blame_file

#: The HDF5 and NetCDF C libraries are not thread-safe, even across files.
LOCK = threading.RLock()
_MOST_SLAB_BYTES = 100 << 20


class Slabs:
    """Slices of a chunked dataset, read ahead to the end of their layer of chunks.

    A chunk is decompressed whole, so its slices should share the work. The libraries' own caches
    help only if they hold a whole layer, which at NetCDF's default chunk size is too much memory.
    """

    def __init__(self, read: Callable[[slice], Any], chunk_depth: int, slice_bytes: int) -> None:
        self._read, self._depth = read, chunk_depth
        self._most = max(_MOST_SLAB_BYTES // max(slice_bytes, 1), 1)
        self._start = 0
        self._slab: Any = ()

    def read(self, index: int) -> Any:
        if not 0 <= index - self._start < len(self._slab):
            self.clear()
            stop = index + min(self._depth - index % self._depth, self._most)
            with LOCK:
                self._start, self._slab = index, self._read(slice(index, stop))
        return self._slab[index - self._start].copy()

    def clear(self) -> None:
        self._slab = ()


def choose_variable(
    path: Path, names: Collection[str], wanted: str | None, usual: Collection[str] = ()
) -> str:
    """The 3D dataset that the user named, or the only one, or the only one among `usual`."""
    if not names:
        raise blame_file(
            path, "holds no 3D dataset. Export the reconstructed volume, in one channel."
        )
    if wanted:
        if wanted.strip("/") in names:
            return wanted.strip("/")
        cause = f'has no 3D dataset "{wanted}"'
    else:
        candidates = [name for name in names if name in usual] or list(names)
        if len(candidates) == 1:
            return candidates[0]
        cause = "holds several 3D datasets"
    raise blame_file(
        path,
        f"{cause}. Choose with --variable (or the variable column) from: {join_names(names, 12)}.",
    )


def _find_axes(dataset: Any) -> list[int] | None:
    """Which axes are slices, rows and columns, if any others, such as channels, have length one."""
    shape = getattr(dataset, "shape", None) or ()
    axes = [axis for axis, size in enumerate(shape) if size > 1 or len(shape) == 3]
    # ilastik names the axes, and may store them in any order.
    if len(shape) >= 3 and "axistags" in dataset.attrs:
        keys = [axis["key"] for axis in json.loads(dataset.attrs["axistags"])["axes"]]
        axes = [keys.index(key) for key in "zyx" if key in keys]
    is_whole = math.prod(shape[axis] for axis in axes) == math.prod(shape)
    return axes if len(axes) == 3 and is_whole else None


def open_hdf5(scan: Scan, hints: Hints) -> Volume:
    import h5py

    path = scan.path
    check_heaps(path)
    with LOCK, ExitStack() as opened:
        # Without locking, files on read-only network shares open too.
        file = opened.enter_context(h5py.File(path, "r", locking=False))
        everything: list[str] = []
        file.visit(everything.append)
        axes = {name: zyx for name in everything if (zyx := _find_axes(file[name]))}
        # Data Exchange keeps a synchrotron's projections beside their angles and flat fields.
        if not hints.variable and {"exchange/theta", "exchange/data_white"} & set(everything):
            raise blame_file(
                path,
                "holds projections, not slices. Reconstruct the scan, "
                "or name a reconstructed dataset with --variable.",
            )
        plain = [name for name in axes if file[name].ndim == 3]
        name = choose_variable(path, axes, hints.variable, plain)
        dataset, zyx = file[name], axes[name]
        shape, dtype = [dataset.shape[axis] for axis in zyx], dataset.dtype

        def slab(slices: slice) -> Any:
            kept = dict(zip(zyx, (slices, slice(None), slice(None)), strict=True))
            stored = dataset[tuple(kept.get(axis, 0) for axis in range(dataset.ndim))]
            return stored.transpose([sorted(zyx).index(axis) for axis in zyx])

        depth = dataset.chunks[zyx[0]] if dataset.chunks else 1
        slabs = Slabs(slab, depth, math.prod(shape[1:]) * dtype.itemsize)

        def release() -> None:
            slabs.clear()
            with LOCK:
                file.close()

        # The attribute of Fiji's and ilastik's HDF5, in z, y, x order.
        steps = list(dataset.attrs.get("element_size_um", ()))[::-1]
        spacing = Spacing(steps, "um", f"element_size_um of {path.name}")
        volume = Volume(path, shape, dtype, slabs.read, spacing=spacing, release=release)
        opened.pop_all()
        return volume
