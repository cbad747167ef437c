"""What every micro-CT reader gives, and the checks that they share."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from microfacies.errors import UnreadableError
from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.errors import blame_file, explain_errors
from microfacies.readers.images import MAX_PIXELS

MAX_SLICES = 100_000
#: A cube of 10,000 a side.
MAX_VOXELS = 10**12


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


def check_alike(path: Path, subject: str, found: str, first: str) -> None:
    """Refuse a slice that is unlike the first. Each is given as `describe_array` words it."""
    if found != first:
        raise blame_file(
            path,
            f"mixed slice sizes or types: {subject} is {found}, but the first slice is {first}. "
            "Keep only the slices of one reconstruction together.",
        )


def describe_array(shape: Sequence[int], dtype: DTypeLike) -> str:
    """An array's size, width first as scanners give it: "500x400 uint16"."""
    return f"{'x'.join(map(str, reversed(shape)))} {np.dtype(dtype).name}"


class Volume:
    """A scan, opened but not loaded. `fetch` gives one slice, and `release` closes its files."""

    def __init__(
        self,
        path: Path,
        shape: Sequence[int],
        dtype: DTypeLike,
        fetch: Callable[[int], NDArray[Any]],
        *,
        spacing: Spacing | None = None,
        notes: Iterable[str] = (),
        segmented: bool = False,
        release: Callable[[], object] = lambda: None,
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
        self.path, self._fetch, self.close = path, fetch, release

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
