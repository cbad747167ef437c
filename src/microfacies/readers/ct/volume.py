"""What every micro-CT reader gives: a stack of slices that is read one slice at a time."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class VoxelSize:
    """A measured voxel size, and where it was found, in words ("P1_rec.log")."""

    um: float
    source: str
    #: The distance between slices, where the file states one.
    between_slices_um: float | None = None


class Volume(Protocol):
    """A scan, opened but not loaded."""

    @property
    def shape(self) -> tuple[int, int, int]:
        """Slices, rows, columns."""

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the stored values."""

    @property
    def voxel(self) -> VoxelSize | None:
        """None where the files state no measurement."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What a user should know, such as gaps in the numbering."""

    @property
    def segmented(self) -> bool:
        """Whether the file declares its values to be labels. False proves nothing."""

    def read(self, index: int) -> NDArray[Any]:
        """One slice in native byte order; float32 with NaN where the format masks voxels."""

    def close(self) -> None:
        """Release the files."""
