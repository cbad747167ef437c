"""What a TIFF's headers say of a whole-section scan: its levels and its pixel size."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.tiff import is_print_resolution, ome_pixels, page_spacing
from microfacies.readers.ct.volume import VoxelSize
from microfacies.readers.images import explained, is_tiff

#: A tiled TIFF with no longer side than this is a camera's field.
LONGEST_TILED_FIELD = 2100
#: Cameras write no pyramids, so one is a scan as soon as it holds a few tiles.
LONGEST_PYRAMID_FIELD = 1024
#: Above what any camera gives. A TIFF in strips with more pixels is a stitched section.
LARGEST_FIELD = 80_000_000
_MOST_PAGES = 64
#: Plain resolution tags are believed only above 2,540 dpi, the finest that printers use.
_FINEST_PRINT_UM = 10.0
_NOT_ROCK = re.compile(r"(^|[\r\n])\s*(label|macro)\b|<ImageType>(Label|Overview)", re.IGNORECASE)


@dataclass(frozen=True)
class Level:
    """One resolution of a scan: a page, or a page for each of red, green and blue."""

    pages: tuple[Any, ...]

    @property
    def width(self) -> int:
        return int(self.pages[0].imagewidth)

    @property
    def height(self) -> int:
        return int(self.pages[0].imagelength)


@dataclass(frozen=True)
class Header:
    width: int
    height: int
    is_section: bool
    #: None where the file states no measurement.
    pixel_size: VoxelSize | None


def tiff_header(path: Path) -> Header | None:
    """None for a file that is no TIFF. No pixel is decoded."""
    with explained(path):
        if not is_tiff(path):
            return None
        import tifffile

        with tifffile.TiffFile(path) as tiff:
            levels = levels_of(tiff)
            base = levels[0]
            size = _pixel_size(path, tiff, base.pages[0])
            return Header(base.width, base.height, _is_section(tiff, levels), size)


def levels_of(tiff: Any) -> list[Level]:
    """The largest image and its reduced copies, finest first, without label and macro pages."""
    pages = list(islice(tiff.pages, _MOST_PAGES))
    rock = [page for page in pages if not _NOT_ROCK.search(page.description[:2000])]
    base = max(rock or [tiff.pages.first], key=lambda page: page.imagewidth * page.imagelength)
    planes = [page for page in pages if page.shape == base.shape][:3]
    if not _has_colour_pages(tiff, base) or len(planes) < 3:
        planes = [base]
    if base.subifds:
        copies = list(zip(*(list(page.pages or ()) for page in planes), strict=False))
    elif tiff.is_ome or len(planes) > 1:  # The other pages are other images.
        copies = []
    else:
        copies = [(page,) for page in rock if page.is_tiled or page.subfiletype == 1]
    reduced = [Level(copy) for copy in copies if _is_reduced(copy[0], base)]
    return [Level(tuple(planes)), *sorted(reduced, key=lambda level: -level.width)]


def _has_colour_pages(tiff: Any, base: Any) -> bool:
    if base.samplesperpixel > 1:
        return False
    if tiff.is_imagej:
        return bool((tiff.imagej_metadata or {}).get("channels") == 3)
    ome = ome_pixels(tiff, base)
    return ome.get("SizeC") == "3" and ome.get("SizeZ", "1") == ome.get("SizeT", "1") == "1"


def _is_reduced(page: Any, base: Any) -> bool:
    """Whether `page` has the shape of `base` at a smaller size, to within rounding."""
    if (page.samplesperpixel, page.dtype) != (base.samplesperpixel, base.dtype):
        return False
    skew = abs(page.imagewidth * base.imagelength - page.imagelength * base.imagewidth)
    longer = max(base.imagewidth, base.imagelength)
    return bool(0 < page.imagewidth < base.imagewidth and skew <= 2 * longer)


def _is_section(tiff: Any, levels: list[Level]) -> bool:
    base = levels[0]
    longer = max(base.width, base.height)
    # A lone, much smaller copy is a camera's thumbnail.
    if tiff.is_svs or (len(levels) > 1 and 4.1 * levels[1].width >= base.width):
        pyramid = base.pages[0].is_tiled or len(levels) > 2
        if pyramid and longer > LONGEST_PYRAMID_FIELD:
            return True
    tiled = base.pages[0].is_tiled and longer > LONGEST_TILED_FIELD
    return bool(tiled or base.width * base.height > LARGEST_FIELD)


def _pixel_size(path: Path, tiff: Any, base: Any) -> VoxelSize | None:
    try:
        if stated := re.search(r"^Aperio.*\|\s*MPP\s*=\s*([^|]+)", base.description, re.DOTALL):
            um = float(stated[1].replace(",", "."))
            spacing = Spacing((um, um), "um", f"Aperio MPP of {path.name}", one_is_default=False)
        elif (tagged := page_spacing(path, tiff, base)) is None:
            return None
        else:
            spacing = tagged
    except ValueError:  # Not a number, and so no measurement.
        return None
    size, _ = spacing.judge()
    # Converters copy a print resolution into OME and ImageJ metadata too.
    if size is None or is_print_resolution(25400 / size.um):
        return None
    return None if spacing.unit in ("inch", "cm") and size.um >= _FINEST_PRINT_UM else size
