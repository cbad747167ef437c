"""A volume that the caller already holds, in memory or mapped."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.errors import UnreadableError
from microfacies.readers.ct.volume import VoxelSize


class ArrayVolume:
    voxel: VoxelSize | None = None
    notes: tuple[str, ...] = ()
    segmented = False

    def __init__(self, array: NDArray[Any]) -> None:
        if array.ndim not in (2, 3) or array.dtype.kind not in "buif":
            raise UnreadableError(
                f"An array of {array.dtype} and shape {array.shape} is not a scan. "
                "Give numbers, as slices, rows and columns."
            )
        self._array = array if array.ndim == 3 else array[None]
        slices, rows, columns = self._array.shape
        self.shape = (slices, rows, columns)
        self.dtype = array.dtype.newbyteorder("=")

    def read(self, index: int) -> NDArray[Any]:
        return np.asarray(self._array[index], self.dtype)

    def close(self) -> None:
        """The array stays the caller's."""
