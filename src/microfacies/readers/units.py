"""Units of length, and whether the spacing that a file states is a measurement."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

#: For each unit, the micrometres in it and a pattern for its spellings in lower case.
LENGTHS = {
    "nm": (1e-3, "nm|nanomet(?:er|re)s?"),
    # With the micro sign, Greek mu, or ImageJ's escape for the first.
    "um": (1.0, r"(?:u|\u00b5|\u03bc|\\u00b5)m|microns?|micromet(?:er|re)s?"),
    "mm": (1e3, "mm|millimet(?:er|re)s?"),
    "cm": (1e4, "cm|centimet(?:er|re)s?"),
    "inch": (25400.0, "inch(?:es)?"),
    "ft": (304800.0, "ft|f|feet|foot|'"),
    "m": (1e6, "m|met(?:er|re|ro)s?"),
}
MICROMETRES_IN = {unit: um for unit, (um, _) in LENGTHS.items()}


def parse_unit(word: str) -> str | None:
    """The key of `LENGTHS` that `word` spells, if any.

    >>> parse_unit("Microns"), parse_unit("µm"), parse_unit("feet"), parse_unit("pixel")
    ('um', 'um', 'ft', None)
    """
    word = word.strip().lower()
    return next((unit for unit, (_, form) in LENGTHS.items() if re.fullmatch(form, word)), None)


@dataclass(frozen=True)
class VoxelSize:
    """A measured voxel size, and where it was found, in words ("P1_rec.log")."""

    um: float
    source: str
    #: The distance between slices, where the file states one.
    between_slices_um: float | None = None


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
        scale = MICROMETRES_IN.get(parse_unit(self.unit or "") or "")
        if scale is None:
            return None, (f"{self.source} gives a spacing of {x:g} with no unit; it is not used.",)
        if not is_square(x, y):
            return None, (
                f"{self.source} gives pixels of {x:g} by {y:g} {self.unit}, which are not "
                "square; the size is not used.",
            )
        between = _round_size(z * scale) if 0 < z < math.inf else None
        return VoxelSize(_round_size(x * scale), self.source, between), ()


def _round_size(um: float) -> float:
    # Many headers hold float32, whose noise would give one volume two sizes in two formats.
    return float(f"{um:.7g}")
