"""HDF5, and NetCDF, which is built on it: ANU's, GeoSlicer's and any other with a 3D variable."""

import json
import math
import mmap
import re
import struct
import threading
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.errors import join_names
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.volume import Volume, check_alike
from microfacies.readers.errors import COPY_AGAIN, blame_file, explain_errors
from microfacies.readers.units import Spacing

#: The HDF5 and NetCDF C libraries are not thread-safe, even across files.
_LOCK = threading.RLock()
_MOST_SLAB_BYTES = 100 << 20
_HEAP = re.compile(rb"GCOL\x01\0\0\0")
_HEAPS_WITHIN = 1 << 18
_GREY = ("tomo", "tomo_float", "microtom")
#: By ANU variable, the value from which a voxel is outside the scanned field.
_ANU_MASKS = {"tomo": 65535, "tomo_float": 1e30, "segmented": 255}


class Slabs:
    """Slices of a chunked dataset, read ahead to the end of their layer of chunks.

    A chunk is decompressed whole, so its slices should share the work. The libraries' own caches
    help only if they hold a whole layer, which at NetCDF's default chunk size is too much memory.
    """

    def __init__(self, dataset: Any, zyx: Sequence[int], chunks: Sequence[int] | None) -> None:
        """`zyx` are the dataset's axes of slices, rows and columns. Any other has length one."""
        self._dataset, self._zyx, self._depth = dataset, zyx, chunks[zyx[0]] if chunks else 1
        self.shape = [dataset.shape[axis] for axis in zyx]
        slice_bytes = math.prod(self.shape[1:]) * dataset.dtype.itemsize
        self._most = max(_MOST_SLAB_BYTES // max(slice_bytes, 1), 1)
        self._start = 0
        self._slab: Any = ()

    def read(self, index: int) -> Any:
        if not 0 <= index - self._start < len(self._slab):
            self.clear()
            stop = index + min(self._depth - index % self._depth, self._most)
            kept = dict(zip(self._zyx, np.s_[index:stop, :, :], strict=True))
            with _LOCK:
                slab = self._dataset[tuple(kept.get(axis, 0) for axis in range(self._dataset.ndim))]
            order = [sorted(self._zyx).index(axis) for axis in self._zyx]
            self._start, self._slab = index, slab.transpose(order)
        return self._slab[index - self._start].copy()

    def clear(self) -> None:
        self._slab = ()


def _check_heaps(path: Path) -> None:
    """Raise ValueError where a global heap near the start of an HDF5 file has an empty entry.

    The HDF5 library steps through a heap by its entries' lengths, and never gets past that one.
    """
    with path.open("rb") as file:
        start = file.read(_HEAPS_WITHIN)
    # The superblock says how many bytes a length takes. Nearly every writer uses eight.
    if not start.startswith(b"\x89HDF") or start[14 if start[8:9] < b"\2" else 10 :][:1] != b"\10":
        return
    for heap in _HEAP.finditer(start):
        size = int.from_bytes(start[heap.end() : heap.end() + 8], "little")
        at, end = heap.start() + 16, min(heap.start() + size, len(start))
        while at + 16 <= end:
            number, length = struct.unpack_from("<H6xQ", start, at)
            if length > size or not (number or length):
                raise ValueError("its table of attributes is broken")
            # Entry 0 is the free space, whose length includes its own header.
            at += 16 + -(-length // 8) * 8 if number else length


def _choose_variable(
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
    _check_heaps(path)
    with _LOCK, ExitStack() as opened:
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
        name = _choose_variable(path, axes, hints.variable, plain)
        dataset = file[name]
        slabs = Slabs(dataset, axes[name], dataset.chunks)

        def release() -> None:
            slabs.clear()
            with _LOCK:
                file.close()

        # The attribute of Fiji's and ilastik's HDF5, in z, y, x order.
        steps = list(dataset.attrs.get("element_size_um", ()))[::-1]
        spacing = Spacing(steps, "um", f"element_size_um of {path.name}")
        volume = Volume(path, slabs.shape, dataset.dtype, slabs.read, spacing, close=release)
        opened.pop_all()
        return volume


def is_block(file: Path) -> bool:
    """Whether `file` is named as one of the blocks of an ANU volume."""
    return re.fullmatch(r"block\d+\.nc", file.name) is not None


def _open_netcdf_dataset(path: Path) -> Any:
    """Open a file, from a memory map if its path is not ASCII, which Windows' library garbles.

    Other files go by name, since the library cannot read every small classic file from memory.
    """
    import netCDF4

    if str(path).isascii():
        return netCDF4.Dataset(path)
    with path.open("rb") as file:
        mapped: Any = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return netCDF4.Dataset("mapped", memory=mapped)


@contextmanager
def _open_block(path: Path, wanted: str | None) -> Iterator[tuple[Volume, dict[str, Any]]]:
    """The volume in one NetCDF file, and the file's attributes. Use them under `_LOCK`."""
    with explain_errors(path):
        _check_heaps(path)
        with closing(_open_netcdf_dataset(path)) as dataset:
            yield _describe_netcdf(path, dataset, wanted), dataset.__dict__


def _describe_netcdf(path: Path, dataset: Any, wanted: str | None) -> Volume:
    variables = dataset.variables
    # The classic format's library fills a truncated file with zeros, and says nothing.
    if dataset.data_model.startswith("NETCDF3"):
        needed = sum(int(each.size) * each.dtype.itemsize for each in variables.values())
        if (size := path.stat().st_size) < needed:
            cause = f"cut short: it has {size:,} bytes, and its variables need {needed:,}."
            raise blame_file(path, f"{cause} {COPY_AGAIN}")
    names = [name for name, each in variables.items() if each.ndim == 3]
    unlabelled = [name for name in names if "labels" not in variables[name].ncattrs()]
    name = _choose_variable(path, names, wanted, [n for n in names if n in _GREY] or unlabelled)
    if name in ("proju16", "projf32"):
        raise blame_file(path, "holds projections, not slices. Give the tomo volume.")
    variable = variables[name]
    is_anu = variable.dimensions[0] == f"{name}_zdim"
    anu_mask = _ANU_MASKS.get(name) if is_anu else None
    # By default the library masks a type's largest value, which here is saturated rock.
    is_filled = not is_anu and bool({"_FillValue", "missing_value"} & set(variable.ncattrs()))
    variable.set_auto_mask(is_filled)
    axes = [dimension.lower() for dimension in variable.dimensions]
    zyx = [axes.index(axis) for axis in "zyx"] if sorted(axes) == list("xyz") else [0, 1, 2]
    dtype, chunks = variable.dtype, variable.chunking()
    # ANU keeps unsigned values in the classic format's signed types.
    if dtype.kind == "i" and (anu_mask or getattr(variable, "_Unsigned", "") in ("true", "True")):
        dtype = np.dtype(f"u{dtype.itemsize}")
    slabs = Slabs(variable, zyx, chunks if isinstance(chunks, list) else None)

    def fetch(index: int) -> NDArray[Any]:
        stored = slabs.read(index)
        if is_filled:
            return np.asarray(np.ma.filled(stored.astype(np.float32), np.nan))
        if anu_mask is None:
            return np.asarray(stored)
        pixels: NDArray[np.float32] = stored.astype(dtype).astype(np.float32)
        pixels[pixels >= anu_mask] = np.nan
        return pixels

    spacing = _read_netcdf_spacing(path, dataset, [variable.dimensions[axis] for axis in zyx[::-1]])
    segmented = name not in unlabelled or name in ("segmented", "labels")
    return Volume(path, slabs.shape, dtype, fetch, spacing, segmented)


def _read_netcdf_spacing(path: Path, dataset: Any, xyz: Sequence[str]) -> Spacing | None:
    """The spacing in ANU's attributes, or else in the coordinates of the dimensions `xyz`."""
    attributes, axes = dataset.__dict__, [dataset.variables.get(name) for name in xyz]
    if "voxel_size_xyz" in attributes:
        steps = np.ravel(attributes["voxel_size_xyz"]).tolist()
        return Spacing(steps, attributes.get("voxel_unit"), f"voxel_size_xyz of {path.name}")
    if any(axis is None or axis.ndim != 1 for axis in axes):
        return None
    steps = [abs(float(axis[-1] - axis[0])) / max(len(axis) - 1, 1) for axis in axes]
    # GeoSlicer works in millimetres, and does not say so in the file.
    geoslicer = "microtom" in dataset.variables or "geoslicer_version" in attributes
    unit = getattr(axes[0], "units", "mm" if geoslicer else None)
    return Spacing(steps, unit, f"coordinates of {path.name}")


def open_netcdf(scan: Scan, hints: Hints) -> Volume:
    """Join `scan.files` along z. One is open at a time, so that their slabs do not add up."""
    path, blocks = scan.path, []
    for file in scan.files:
        with _LOCK, _open_block(file, hints.variable) as described:
            blocks.append(described)
    blocks.sort(key=lambda described: int(described[1].get("zdim_range", [0])[0]))
    first, attributes = blocks[0]
    for block, _ in blocks:
        found = block.shape[1:], block.dtype
        check_alike(block.path, "this block", found, (first.shape[1:], first.dtype))
    starts = [0, *accumulate(block.shape[0] for block, _ in blocks)]
    total = int(attributes.get("zdim_total", starts[-1]))
    if total != starts[-1] and (path.is_dir() or is_block(path)):
        raise blame_file(
            path,
            f"holds {starts[-1]} slices of an ANU volume of {total}. "
            "Give the folder, with all the blocks of one volume in it.",
        )
    opened, current = ExitStack(), dict[int, Volume]()

    def close() -> None:
        with _LOCK:
            current.clear()
            opened.close()

    def fetch(index: int) -> NDArray[Any]:
        number = bisect_right(starts, index) - 1
        with _LOCK:
            if number not in current:
                close()
                file = blocks[number][0].path
                current[number], _ = opened.enter_context(_open_block(file, hints.variable))
            return current[number].read(index - starts[number])

    volume = Volume(path, (starts[-1], *first.shape[1:]), first.dtype, fetch, close=close)
    volume.voxel, volume.notes, volume.segmented = first.voxel, first.notes, first.segmented
    return volume
