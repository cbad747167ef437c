"""Cross-sections of a stack whose slices run along the plug."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from microfacies.errors import UnreadableError
from microfacies.readers.ct.spacing import VoxelSize, is_square
from microfacies.readers.ct.volume import Volume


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
        volume.path, shape, volume.dtype, lambda i: gather()[i].copy(), release=gather.cache_clear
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
