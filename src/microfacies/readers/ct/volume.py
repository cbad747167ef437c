"""What every micro-CT reader gives, the checks that they share, and ways to take its slices."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from microfacies.errors import UnreadableError
from microfacies.readers.errors import blame_file, explain_errors
from microfacies.readers.images import MAX_PIXELS
from microfacies.readers.units import Spacing, VoxelSize, is_square

MAX_SLICES = 100_000
#: A cube of 10,000 a side.
MAX_VOXELS = 10**12
#: So many of the longest steps may be holes in the series, and not a coarser part of it.
MOST_HOLES = 2
#: An array's shape and type.
ArrayForm = tuple[Sequence[int], DTypeLike]


def check_shape(path: Path, shape: Sequence[int]) -> tuple[int, int, int]:
    """Slices, rows and columns of an array that may be 2D or have leading axes of one."""
    sizes = [1, *map(int, shape)]
    if len(shape) < 2 or min(sizes) < 1 or max(sizes[:-3], default=1) > 1:
        raise blame_file(
            path,
            f"holds an array of shape {tuple(shape)}, not one grey volume. "
            "Export one channel of one scan.",
        )
    slices, rows, columns = sizes[-3:]
    if slices > MAX_SLICES or rows * columns > MAX_PIXELS or slices * rows * columns > MAX_VOXELS:
        raise blame_file(
            path,
            f"is {columns:,}×{rows:,}×{slices:,} voxels, over the limit of {MAX_SLICES:,} slices, "
            f"{MAX_PIXELS // 10**6} megapixels a slice or {MAX_VOXELS // 10**9:,} gigavoxels. If "
            "that is its true size, crop or bin it. Otherwise correct its header or copy it again.",
        )
    return slices, rows, columns


def has_colour(pixels: NDArray[Any]) -> bool:
    """Whether an image has real colour, beyond JPEG noise or a small annotation."""
    if pixels.ndim < 3 or pixels.shape[2] < 3:
        return False
    sample = pixels[::8, ::8, :3].astype(np.float32)
    return bool(np.mean(np.ptp(sample, axis=2) > 0.03 * sample.max()) > 0.1)


def take_grey(path: Path, pixels: NDArray[Any]) -> NDArray[Any]:
    """One channel of a slice, since grey is often saved as RGB."""
    if has_colour(pixels):
        raise blame_file(
            path,
            "is in colour, and CT slices are grey. Export the slices without a colour map, "
            "or use --kind thin-section for photomicrographs.",
        )
    return pixels if pixels.ndim == 2 else pixels[..., 0]


def check_alike(path: Path, subject: str, found: ArrayForm, first: ArrayForm) -> None:
    """Refuse a slice whose shape or type is not that of the first."""
    if (own := describe_array(*found)) != (usual := describe_array(*first)):
        raise blame_file(
            path,
            f"mixed slice sizes or types: {subject} is {own}, but the first slice is {usual}. "
            "Keep only the slices of one reconstruction together.",
        )


def describe_array(shape: Sequence[int], dtype: DTypeLike) -> str:
    """An array's size, width first as scanners give it: "500x400 uint16"."""
    return f"{'x'.join(map(str, reversed(shape)))} {np.dtype(dtype).name}"


class Volume:
    """A scan, opened but not loaded. `fetch` gives one slice, and `close` lets go of its files."""

    def __init__(
        self,
        path: Path,
        shape: Sequence[int],
        dtype: DTypeLike,
        fetch: Callable[[int], NDArray[Any]],
        spacing: Spacing | None = None,
        segmented: bool = False,
        notes: Iterable[str] = (),
        close: Callable[[], object] = lambda: None,
    ) -> None:
        #: Slices, rows, columns.
        self.shape = check_shape(path, shape)
        self.dtype: np.dtype[Any] = np.dtype(dtype).newbyteorder("=")
        if self.dtype.kind not in "buif":
            raise blame_file(
                path,
                f"holds values of type {self.dtype}, not grey levels. "
                "Export the scan as 8-bit, 16-bit or float.",
            )
        #: Whether the file declares its values to be labels. False proves nothing.
        self.segmented = segmented or self.dtype.kind == "b"
        self.voxel, doubts = spacing.judge() if spacing else (None, ())
        #: What a user should know, such as gaps in the numbering.
        self.notes = (*notes, *doubts)
        #: Of each slice, rising, where they are unevenly spaced.
        self.positions: NDArray[np.float64] | None = None
        self.path, self._fetch, self.close = path, fetch, close

    @classmethod
    def of(cls, array: NDArray[Any]) -> "Volume":
        """The volume in an array that the caller holds, in memory or mapped."""
        if array.ndim not in (2, 3) or array.dtype.kind not in "buif":
            raise UnreadableError(
                f"An array of {array.dtype} and shape {array.shape} is not a scan. "
                "Give numbers, as slices, rows and columns."
            )
        slices = array if array.ndim == 3 else array[None]
        volume = cls(Path("array"), slices.shape, slices.dtype, slices.__getitem__)
        volume.segmented = False  # An array declares nothing.
        return volume

    def read(self, index: int) -> NDArray[Any]:
        """One slice in native byte order; float32 with NaN where the format masks voxels."""
        if not 0 <= index < self.shape[0]:
            raise IndexError(f"no slice {index} in a stack of {self.shape[0]}")
        with explain_errors(self.path):
            pixels = self._fetch(int(index))
        dtype = np.uint8 if pixels.dtype.kind == "b" else pixels.dtype.newbyteorder("=")
        return np.require(pixels, dtype, ["C", "W"])


def reslice(volume: Volume, axis: Literal["y", "x"], indices: Sequence[int]) -> Volume:
    """The sections at `indices` along `axis`, as a volume of `len(indices)` slices.

    Slice `i` is `array[:, indices[i], :]` for "y" and `array[:, :, indices[i]]` for "x". Each
    takes a line from every stored slice, so the first read gathers them all in one pass.
    Closing the result frees the sections and leaves `volume` open.
    """
    if (at := volume.positions) is not None:
        steps = np.diff(at)
        if np.abs(at - np.linspace(at[0], at[-1], len(at))).max() > 0.1 * steps.sum():
            raise UnreadableError(
                f"The slices are {steps.min():.3g} to {steps.max():.3g} mm apart, so sections "
                f"along {axis} would be distorted. Export them evenly spaced, or give --axis z."
            )
    along = "yx".index(axis)
    shape = (len(indices), volume.shape[0], volume.shape[2 - along])

    @cache
    def gather() -> NDArray[Any]:
        sections = np.empty(0)
        for z in range(shape[1]):
            lines = volume.read(z).take(indices, along)
            if z == 0:  # A masked format reads as float32, whatever it stores.
                sections = np.empty(shape, lines.dtype)
            sections[:, z] = lines.T if along else lines
        return sections

    turned = Volume(
        volume.path, shape, volume.dtype, lambda i: gather()[i].copy(), close=gather.cache_clear
    )
    turned.segmented, turned.notes, turned.voxel = volume.segmented, volume.notes, volume.voxel
    if (voxel := volume.voxel) and voxel.between_slices_um:
        if is_square(voxel.um, voxel.between_slices_um):
            turned.voxel = VoxelSize(voxel.um, voxel.source, voxel.um)
        else:
            turned.voxel = None
            turned.notes += (
                f"Resliced pixels are {voxel.um:g} by {voxel.between_slices_um:g} µm, "
                "which is not square; the size is not used.",
            )
    return turned


def space_by_position(positions: NDArray[np.float64], most: int) -> list[int]:
    """The numbers of up to `most` slices, equally spaced from the first position to the last.

    They are no closer than in the coarse part of the stack, or its fine part would outvote it.

    >>> space_by_position(np.array([0, 1, 2, 3, 4, 5, 6, 9, 12, 15, 18]), 100)
    [0, 3, 6, 7, 8, 9, 10]
    """
    steps, length = np.sort(np.diff(positions))[:-MOST_HOLES], positions[-1] - positions[0]
    if steps.size:
        coarse = np.quantile(steps, 0.8, weights=steps, method="inverted_cdf")
        most = min(most, round(length / coarse) + 1)
    wanted = positions[0] + (np.linspace(0, length, most) if most > 1 else np.array([length / 2]))
    nearest = np.interp(wanted, positions, np.arange(len(positions))).round()
    return [int(index) for index in np.unique(nearest)]
