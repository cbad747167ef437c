"""Whether the spacing that a file states is a measurement."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from microfacies.readers.ct.volume import VoxelSize

_UM_PER_UNIT = {
    spelling: um
    for um, spellings in {
        1e-3: "nm nanometer nanometre",
        # The micro sign, Greek mu, and ImageJ's escape for the first.
        1.0: "um \u00b5m \u03bcm \\u00b5m micron micrometer micrometre",
        1e3: "mm millimeter millimetre",
        1e4: "cm centimeter centimetre",
        25400.0: "inch",
        1e6: "m meter metre",
    }.items()
    for spelling in spellings.split()
}


def is_square(width: float, height: float) -> bool:
    """Whether one number can stand for both sides of a pixel."""
    return math.isclose(width, height, rel_tol=0.02)


@dataclass(frozen=True)
class Spacing:
    """Steps along x, y and perhaps z, as a file states them."""

    steps: Sequence[float]
    unit: str | None
    source: str
    #: Most writers put 1 where they know nothing. A scanner's own log does not.
    one_is_default: bool = True

    def judge(self) -> tuple[VoxelSize | None, tuple[str, ...]]:
        """The voxel size, or None with a note if a real-looking number had to be refused."""
        x, y, z = (*map(float, self.steps), math.nan, math.nan, math.nan)[:3]
        if not (0 < x < math.inf and 0 < y < math.inf) or (self.one_is_default and x == y == 1):
            return None, ()
        scale = _UM_PER_UNIT.get((self.unit or "").strip().lower().removesuffix("s"))
        if scale is None:
            return None, (f"{self.source} gives a spacing of {x:g} with no unit; it is not used.",)
        if not is_square(x, y):
            return None, (
                f"{self.source} gives pixels of {x:g} by {y:g} {self.unit}, which are not "
                "square; the size is not used.",
            )
        between = _rounded(z * scale) if 0 < z < math.inf else None
        return VoxelSize(_rounded(x * scale), self.source, between), ()


def _rounded(um: float) -> float:
    # Many headers hold float32, whose noise would give one volume two sizes in two formats.
    return float(f"{um:.7g}")
