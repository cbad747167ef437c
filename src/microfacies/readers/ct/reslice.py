"""Cross-sections of a stack whose slices run along the plug."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from microfacies.errors import UnreadableError
from microfacies.readers.ct.positions import UnevenStack
from microfacies.readers.ct.spacing import is_square
from microfacies.readers.ct.volume import Volume, VoxelSize


def resliced(volume: Volume, axis: Literal["y", "x"], indices: Sequence[int]) -> Volume:
    """The sections at `indices` along `axis`, as a volume of `len(indices)` slices.

    Slice `i` is `array[:, indices[i], :]` for "y" and `array[:, :, indices[i]]` for "x". Each
    takes a line from every stored slice, so the first read gathers them all in one pass.
    Closing the result frees the sections and leaves `volume` open.
    """
    if isinstance(volume, UnevenStack):
        at, steps = volume.positions, np.diff(volume.positions)
        if np.abs(at - np.linspace(at[0], at[-1], len(at))).max() > 0.1 * steps.sum():
            raise UnreadableError(
                f"The slices are {steps.min():.3g} to {steps.max():.3g} mm apart, so sections "
                f"along {axis} would be distorted. Export them evenly spaced, or give --axis z."
            )
    return _Resliced(volume, {"y": 0, "x": 1}[axis], indices)


class _Resliced:
    def __init__(self, volume: Volume, axis: int, indices: Sequence[int]) -> None:
        length = volume.shape[1 + axis]
        if outside := [index for index in indices if not 0 <= index < length]:
            raise IndexError(f"no section {outside[0]} along an axis of {length}")
        self.shape = (len(indices), volume.shape[0], volume.shape[2 - axis])
        self.dtype, self.segmented, self.notes = volume.dtype, volume.segmented, volume.notes
        self.voxel = voxel = volume.voxel
        if voxel and voxel.between_slices_um:
            if is_square(voxel.um, voxel.between_slices_um):
                self.voxel = VoxelSize(voxel.um, voxel.source, voxel.um)
            else:
                self.voxel = None
                self.notes += (
                    f"Resliced pixels are {voxel.um:g} by {voxel.between_slices_um:g} µm, "
                    "which is not square; the size is not used.",
                )
        self._volume, self._axis, self._indices = volume, axis, np.asarray(indices, np.intp)
        self._sections: NDArray[Any] | None = None

    def read(self, index: int) -> NDArray[Any]:
        if self._sections is None:
            self._sections = self._gather()
        section: NDArray[Any] = self._sections[index].copy()
        return section

    def close(self) -> None:
        self._sections = None

    def _gather(self) -> NDArray[Any]:
        sections = np.empty(0)
        for z in range(self.shape[1]):
            lines = self._volume.read(z).take(self._indices, self._axis)
            if z == 0:  # A masked format reads as float32, whatever it stores.
                sections = np.empty(self.shape, lines.dtype)
            sections[:, z] = lines.T if self._axis else lines
        return sections
