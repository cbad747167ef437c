"""The one `Volume` that all formats return, and the checks that they share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from microfacies.errors import UnreadableError
from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.faults import blame_library
from microfacies.readers.images import MAX_PIXELS

MAX_SLICES = 100_000
#: A cube of 10,000 a side.
MAX_VOXELS = 10**12
COPY_AGAIN = "Copy or export it again."


def unreadable(path: Path, cause_and_remedy: str) -> UnreadableError:
    """An error that starts with the file's name."""
    return UnreadableError(f"{path.absolute().name}: {cause_and_remedy}")


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever a parser raises on a bad file into an error that fails one plug only."""
    try:
        yield
    except UnreadableError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise unreadable(
            path, f"cannot be opened ({error.strerror}). Check that it is there and readable."
        ) from error
    except Exception as error:
        cause = f"no {error} entry" if isinstance(error, KeyError) else str(error)
        raise blame_library(path, error) or unreadable(
            path, f"damaged or cut short ({cause or type(error).__name__}). {COPY_AGAIN}"
        ) from error


def as_volume_shape(path: Path, shape: Sequence[int]) -> tuple[int, int, int]:
    """Slices, rows and columns of an array that may be 2D or have leading axes of one."""
    sizes = [1, *map(int, shape)]
    if len(shape) < 2 or min(sizes) < 1 or max(sizes[:-3], default=1) > 1:
        raise unreadable(
            path,
            f"holds an array of shape {tuple(shape)}, not one grey volume. "
            "Export one channel of one scan.",
        )
    slices, rows, columns = sizes[-3:]
    if slices > MAX_SLICES or rows * columns > MAX_PIXELS or slices * rows * columns > MAX_VOXELS:
        raise unreadable(
            path,
            f"is {columns:,}×{rows:,}×{slices:,} voxels, over the limit of {MAX_SLICES:,} slices, "
            f"{MAX_PIXELS // 10**6} megapixels a slice or {MAX_VOXELS // 10**9:,} gigavoxels. If "
            "that is its true size, crop or bin it. Otherwise correct its header or copy it again.",
        )
    return slices, rows, columns


def coloured(pixels: NDArray[Any]) -> bool:
    """Whether an image has real colour, beyond JPEG noise or a small annotation."""
    if pixels.ndim < 3 or pixels.shape[2] < 3:
        return False
    sample = pixels[::8, ::8, :3].astype(np.float32)
    return bool(np.mean(np.ptp(sample, axis=2) > 0.03 * sample.max()) > 0.1)


def grey(path: Path, pixels: NDArray[Any]) -> NDArray[Any]:
    """One channel of a slice, since grey is often saved as RGB."""
    if coloured(pixels):
        raise unreadable(
            path,
            "is in colour, and CT slices are grey. Export the slices without a colour map, "
            "or use --kind thin-section for photomicrographs.",
        )
    return pixels if pixels.ndim == 2 else pixels[..., 0]


def mixed_slices(path: Path, found: str, expected: str) -> UnreadableError:
    """The error for a slice that is unlike the first."""
    return unreadable(
        path,
        f"mixed slice sizes or types: {found}, but the first slice is {expected}. "
        "Keep only the slices of one reconstruction together.",
    )


def describe(shape: Sequence[int], dtype: DTypeLike) -> str:
    """An array's size, width first as scanners give it: "500x400 uint16"."""
    return f"{'x'.join(map(str, reversed(shape)))} {np.dtype(dtype).name}"


class Stack:
    """A `Volume` made from a function that fetches one slice."""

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
        self.shape = as_volume_shape(path, shape)
        self.dtype: np.dtype[Any] = np.dtype(dtype).newbyteorder("=")
        if self.dtype.kind not in "buif":
            raise unreadable(
                path,
                f"holds values of type {self.dtype}, not grey levels. "
                "Export the scan as 8-bit, 16-bit or float.",
            )
        self.segmented = segmented or self.dtype.kind == "b"
        self.voxel, doubts = spacing.judge() if spacing else (None, ())
        self.notes = (*notes, *doubts)
        self._path, self._fetch, self._release = path, fetch, release

    def read(self, index: int) -> NDArray[Any]:
        if not 0 <= index < self.shape[0]:
            raise IndexError(f"no slice {index} in a stack of {self.shape[0]}")
        with blaming(self._path):
            pixels = self._fetch(int(index))
        dtype = np.uint8 if pixels.dtype.kind == "b" else pixels.dtype.newbyteorder("=")
        return np.require(pixels, dtype, ["C", "W"])

    def close(self) -> None:
        self._release()
