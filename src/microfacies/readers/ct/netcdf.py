"""NetCDF: ANU's, in one file or in blocks, GeoSlicer's, and any other with a 3D variable."""

import mmap
import re
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.readers.bounds import check_heaps
from microfacies.readers.ct.hdf5 import LOCK, Slabs, choose_variable
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.volume import Volume, check_alike, describe_array
from microfacies.readers.errors import COPY_AGAIN, blame_file, explain_errors

_GREY = ("tomo", "tomo_float", "microtom")
#: By ANU variable, the value from which a voxel is outside the scanned field.
_ANU_MASKS = {"tomo": 65535, "tomo_float": 1e30, "segmented": 255}


def is_block(file: Path) -> bool:
    """Whether `file` is named as one of the blocks of an ANU volume."""
    return re.fullmatch(r"block\d+\.nc", file.name) is not None


def _open_dataset(path: Path) -> Any:
    """Open a file, from a memory map if its path is not ASCII, which Windows' library garbles.

    Other files go by name, since the library cannot read every small classic file from memory.
    """
    import netCDF4

    if str(path).isascii():
        return netCDF4.Dataset(path)
    with path.open("rb") as file:
        mapped: Any = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return netCDF4.Dataset("mapped", memory=mapped)


class _File:
    """One open file and its 3D variable. Use it under `LOCK`."""

    def __init__(self, path: Path, wanted: str | None) -> None:
        self.path = path
        with explain_errors(path):
            check_heaps(path)
            self._dataset: Any = _open_dataset(path)
            try:
                self._describe(wanted)
            except BaseException:
                self._dataset.close()
                raise

    def _describe(self, wanted: str | None) -> None:
        variables = self._dataset.variables
        # The classic format's library fills a truncated file with zeros, and says nothing.
        if self._dataset.data_model.startswith("NETCDF3"):
            needed = sum(int(each.size) * each.dtype.itemsize for each in variables.values())
            if (size := self.path.stat().st_size) < needed:
                cause = f"cut short: it has {size:,} bytes, and its variables need {needed:,}."
                raise blame_file(self.path, f"{cause} {COPY_AGAIN}")
        names = [name for name, each in variables.items() if each.ndim == 3]
        unlabelled = [name for name in names if "labels" not in variables[name].ncattrs()]
        usual = [name for name in names if name in _GREY] or unlabelled
        name = choose_variable(self.path, names, wanted, usual)
        if name in ("proju16", "projf32"):
            raise blame_file(self.path, "holds projections, not slices. Give the tomo volume.")
        variable = self._variable = variables[name]
        self.attributes: dict[str, Any] = self._dataset.__dict__
        anu = variable.dimensions[0] == f"{name}_zdim"
        self._anu_mask = _ANU_MASKS.get(name) if anu else None
        self.segmented = name not in unlabelled or name in ("segmented", "labels")
        # By default the library masks a type's largest value, which here is saturated rock.
        self._filled = not anu and bool({"_FillValue", "missing_value"} & set(variable.ncattrs()))
        variable.set_auto_mask(self._filled)
        axes = [dimension.lower() for dimension in variable.dimensions]
        self._zyx = [axes.index(a) for a in "zyx"] if sorted(axes) == list("xyz") else [0, 1, 2]
        self.shape = tuple(variable.shape[axis] for axis in self._zyx)
        # ANU keeps unsigned values in the classic format's signed types.
        unsigned = variable.dtype.kind == "i" and (
            self._anu_mask or getattr(variable, "_Unsigned", "") in ("true", "True")
        )
        self.dtype = np.dtype(f"u{variable.dtype.itemsize}") if unsigned else variable.dtype
        chunks = variable.chunking()
        depth = chunks[self._zyx[0]] if isinstance(chunks, list) else 1
        slice_bytes = self.shape[1] * self.shape[2] * self.dtype.itemsize
        self._slabs = Slabs(self._read_slab, depth, slice_bytes)

    def read_spacing(self) -> Spacing | None:
        if "voxel_size_xyz" in self.attributes:
            steps = np.ravel(self.attributes["voxel_size_xyz"]).tolist()
            unit = self.attributes.get("voxel_unit")
            return Spacing(steps, unit, f"voxel_size_xyz of {self.path.name}")
        variables = self._dataset.variables
        axes = [variables.get(self._variable.dimensions[axis]) for axis in reversed(self._zyx)]
        if any(axis is None or axis.ndim != 1 for axis in axes):
            return None
        steps = [abs(float(axis[-1] - axis[0])) / max(len(axis) - 1, 1) for axis in axes]
        # GeoSlicer works in millimetres, and does not say so in the file.
        geoslicer = "microtom" in variables or "geoslicer_version" in self.attributes
        unit = getattr(axes[0], "units", "mm" if geoslicer else None)
        return Spacing(steps, unit, f"coordinates of {self.path.name}")

    def _read_slab(self, slices: slice) -> Any:
        where = tuple(slices if axis == self._zyx[0] else slice(None) for axis in range(3))
        return self._variable[where].transpose(self._zyx)

    def read(self, index: int) -> NDArray[Any]:
        with explain_errors(self.path):
            stored = self._slabs.read(index)
        if self._filled:
            return np.asarray(np.ma.filled(stored.astype(np.float32), np.nan))
        if self._anu_mask is None:
            return np.asarray(stored)
        pixels: NDArray[np.float32] = stored.astype(self.dtype).astype(np.float32)
        pixels[pixels >= self._anu_mask] = np.nan
        return pixels

    def close(self) -> None:
        self._slabs.clear()
        self._dataset.close()


def open_netcdf(scan: Scan, hints: Hints) -> Volume:
    """Join `scan.files` along z. One is open at a time, so that their slabs do not add up."""
    with LOCK:
        blocks: list[_File] = []
        for path in scan.files:
            with closing(_File(path, hints.variable)) as block:
                if not blocks:
                    spacing = block.read_spacing()
                blocks.append(block)
    blocks.sort(key=lambda block: int(block.attributes.get("zdim_range", [0])[0]))
    starts = [0, *accumulate(block.shape[0] for block in blocks)]
    _check_blocks(scan.path, blocks, starts)
    current: list[_File] = []

    def release() -> None:
        with LOCK:
            while current:
                current.pop().close()

    def fetch(index: int) -> NDArray[Any]:
        number = bisect_right(starts, index) - 1
        with LOCK:
            if not current or current[0].path != blocks[number].path:
                release()
                current.append(_File(blocks[number].path, hints.variable))
            return current[0].read(index - starts[number])

    first = blocks[0]
    return Volume(
        scan.path,
        (starts[-1], *first.shape[1:]),
        first.dtype,
        fetch,
        spacing=spacing,
        segmented=first.segmented,
        release=release,
    )


def _check_blocks(path: Path, blocks: Sequence[_File], starts: Sequence[int]) -> None:
    expected = describe_array(blocks[0].shape[1:], blocks[0].dtype)
    for block in blocks:
        check_alike(
            block.path, "this block", describe_array(block.shape[1:], block.dtype), expected
        )
    total = int(blocks[0].attributes.get("zdim_total", starts[-1]))
    if total != starts[-1] and (path.is_dir() or is_block(path)):
        raise blame_file(
            path,
            f"holds {starts[-1]} slices of an ANU volume of {total}. "
            "Give the folder, with all the blocks of one volume in it.",
        )
