"""What the headers of a TIFF or CZI say: whether it is a whole-section scan, and its pixel size."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from microfacies.readers.contents import Pyramid
from microfacies.readers.ct.tiff import holds_scan, is_print_size, read_spacing
from microfacies.readers.czi import Czi, CziPlane, open_czi_file
from microfacies.readers.errors import explain_errors
from microfacies.readers.images import identify_container
from microfacies.readers.tiff import LONGEST_PYRAMID_FIELD, Tiff, open_tiff_file
from microfacies.readers.tiff_planes import TiffPlane
from microfacies.readers.units import Spacing, VoxelSize
from microfacies.runtime.workstore import stamp_file

#: A tiled TIFF with no longer side than this is a camera's field.
LONGEST_TILED_FIELD = 2100
#: Above what any camera gives. A TIFF in strips with more pixels is a stitched section.
LARGEST_FIELD = 80_000_000
#: Plain resolution tags are believed only above 2,540 dpi, the finest that printers use.
_FINEST_PRINT_UM = 10.0


@dataclass(frozen=True)
class Header:
    """What a TIFF or a CZI states, of its largest picture unless a field says otherwise."""

    width: int
    height: int
    is_section: bool
    #: None where the file states no measurement.
    pixel_size: VoxelSize | None
    #: That of each field, by its number.
    field_pixel_sizes: Sequence[VoxelSize | None] = ()
    #: Whether it is a CT scan, and so neither fields nor a section.
    is_stack: bool = False
    #: How many pictures lie beside a section's and are of another size.
    unused: int = 0


#: A plane that can be read in parts, by `read_region`.
Level = TiffPlane | CziPlane
_Described = tuple[Header, Sequence[Pyramid[Level]]]


def read_header(path: Path) -> Header | None:
    """A TIFF's or a CZI's header, or None for any other file."""
    with explain_errors(path):
        is_known = identify_container(path) in ("tiff", "czi")
        return _parse_header(path, stamp_file(path)) if is_known else None


@lru_cache(maxsize=256)
def _parse_header(path: Path, stamp: object) -> Header:
    """Kept by the file's `stamp`, since a field's kind and its pixel size are asked for apart."""
    with open_largest(path) as (header, _):
        return header


@contextmanager
def open_largest(path: Path) -> Iterator[_Described]:
    """A file's header, and all its pictures of the largest size."""
    with ExitStack() as opened:
        with explain_errors(path):
            if identify_container(path) == "czi":
                found = _describe_czi(path, opened.enter_context(open_czi_file(path)))
            else:
                found = _describe_tiff(path, opened.enter_context(open_tiff_file(path)))
        yield found


def _describe_czi(path: Path, czi: Czi) -> _Described:
    size, _ = Spacing(czi.read_steps(), "m", f"CZI metadata of {path.name}").judge()
    pictures = czi.pictures
    base = max((each.levels[0] for each in pictures), key=lambda p: p.width * p.height)
    is_section = czi.is_mosaic and max(base.width, base.height) > LONGEST_TILED_FIELD
    if is_section := is_section or base.width * base.height > LARGEST_FIELD:
        pictures = czi.list_whole_slide()
        base = pictures[0].levels[0]
    return Header(base.width, base.height, is_section, size, [size] * len(pictures)), pictures


def _describe_tiff(path: Path, tiff: Tiff) -> _Described:
    pictures = tiff.pictures
    largest = max(pictures, key=lambda each: each.levels[0].width * each.levels[0].height)
    base, sides = largest.levels[0], (largest.levels[0].width, largest.levels[0].height)
    if holds_scan(tiff):
        return Header(*sides, False, None, is_stack=True), ()
    tiff.check_whole()
    alike = [each for each in pictures if (each.levels[0].width, each.levels[0].height) == sides]
    size = _read_pixel_size(path, tiff, base)
    if _is_section(tiff, largest.levels):
        return Header(*sides, True, size, unused=len(pictures) - len(alike)), alike
    sizes = [_read_pixel_size(path, tiff, each.levels[0]) for each in pictures]
    return Header(*sides, False, size, sizes), alike


def _is_section(tiff: Tiff, levels: Sequence[TiffPlane]) -> bool:
    base = levels[0]
    longer = max(base.width, base.height)
    # A lone, much smaller copy is a camera's thumbnail.
    if tiff.file.is_svs or (len(levels) > 1 and 4.1 * levels[1].width >= base.width):
        pyramid = base.is_tiled or len(levels) > 2
        if pyramid and longer > LONGEST_PYRAMID_FIELD:
            return True
    tiled = base.is_tiled and longer > LONGEST_TILED_FIELD
    return tiled or base.width * base.height > LARGEST_FIELD


def _read_pixel_size(path: Path, tiff: Tiff, plane: TiffPlane) -> VoxelSize | None:
    page = plane.frames[0].keyframe
    spacing: Spacing | None
    try:
        if stated := re.search(r"^Aperio.*\|\s*MPP\s*=\s*([^|]+)", page.description, re.DOTALL):
            um = float(stated[1].replace(",", "."))
            spacing = Spacing((um, um), "um", f"Aperio MPP of {path.name}", one_is_default=False)
        else:
            spacing = read_spacing(path, tiff, page)
    except ValueError:  # Not a number, and so no measurement.
        return None
    # Converters copy a print resolution into OME and ImageJ metadata too.
    if spacing is None or (size := spacing.judge()[0]) is None or is_print_size(size.um):
        return None
    return None if spacing.unit in ("inch", "cm") and size.um >= _FINEST_PRINT_UM else size
