"""Stacks in one TIFF: plain multi-page, ImageJ, OME and BigTIFF.

Pages are addressed directly. tifffile's `series` parses every page of a plain stack, and takes
a damaged stack for a shorter one.
"""

import json
import logging
import math
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.readers.ct.flat import Layout, flat_volume
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.spacing import Spacing
from microfacies.readers.ct.stack import COPY_AGAIN, Stack, describe, grey, mixed_slices, unreadable
from microfacies.readers.lengths import check_page

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8")
#: More than any detector gives. A larger image is a whole-section scan, and slow to decode.
MOST_SLICE_PIXELS = 8192**2
#: What image editors write when nothing was measured.
_PRINT_DPI = (72, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 400, 600, 1200)

# Damage is reported once, as an error. Without a handler, logging would print it as well.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def _open(path: Path) -> Any:
    import tifffile

    return tifffile.TiffFile(path)


def is_stack(path: Path, *, surely: bool = False) -> bool:
    """Whether a TIFF holds several slices, rather than one image and its thumbnail or pyramid.

    With `surely`, it must have more pages than a photomicrograph has channels or exposures.
    """
    try:
        with _open(path) as tiff:
            first = tiff.pages.first
            if tiff.is_svs or (surely and first.imagewidth * first.imagelength > MOST_SLICE_PIXELS):
                return False
            # A pyramid may hold channels, lights and focal planes, each on a page.
            few = first.samplesperpixel == 1 and not (first.subifds and first.is_tiled)
            least = (4 if few else 20) if surely else 2
            room = tiff.filehandle.size // first.nbytes
            if first.is_contiguous and min(math.prod(_declared_axes(tiff)), room) >= least:
                return True
            try:
                return bool(tiff.pages[least - 1].shape == first.shape)
            except IndexError:
                return not surely and _chain_is_broken(tiff)
    except Exception:  # Opening it as a slice will say what is wrong.
        return False


def is_pyramid(path: Path) -> bool:
    """Whether a file is a tiled TIFF with smaller pages after or under its first."""
    try:
        with _open(path) as tiff:
            first = tiff.pages.first
            return bool(first.is_tiled and (first.subifds or tiff.pages[1].size < first.size))
    except Exception:  # It has one page, or is no TIFF.
        return False


def tiff_spacing(path: Path) -> Spacing | None:
    """The spacing in the tags of a single slice."""
    with _open(path) as tiff:
        return page_spacing(path, tiff)


def open_tiff(scan: Scan, hints: Hints) -> Stack:
    path = scan.path
    with ExitStack() as opened:
        tiff = opened.enter_context(_open(path))
        first, axes = tiff.pages.first, _declared_axes(tiff)
        if len(axes) > 1 or first.imagedepth > 1:
            raise unreadable(
                path,
                "is a hyperstack, with several channels or times for each slice. "
                "Export one channel as a plain stack.",
            )
        size, spacing = (first.imagelength, first.imagewidth), page_spacing(path, tiff)
        if axes and _is_one_block(tiff, axes[0]):
            dtype = first.dtype.newbyteorder(tiff.byteorder)
            layout = Layout(path, (*axes, *size), dtype, first.dataoffsets[0], trailer=True)
            return flat_volume(layout, spacing=spacing)
        count = _count_slices(path, tiff)

        def fetch(index: int) -> NDArray[Any]:
            page = tiff.pages[index]
            if (page.shape, page.dtype) != (first.shape, first.dtype):
                found = f"page {index + 1} is {describe(page.shape, page.dtype)}"
                raise mixed_slices(path, found, describe(first.shape, first.dtype))
            check_page(page)
            pixels = page.asarray(maxworkers=1)
            return grey(path, np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels)

        notes = []
        if axes and count < axes[0]:
            notes.append(f"{path.name} declares {axes[0]} slices and holds {count}.")
        stack = Stack(
            path,
            (count, *size),
            first.dtype,
            fetch,
            spacing=spacing,
            notes=notes,
            release=tiff.close,
        )
        opened.pop_all()
        return stack


def ome_pixels(tiff: Any, page: Any = None) -> dict[str, str]:
    """The attributes of the first image in OME-XML, or of the first with the size of `page`."""
    from html import unescape

    size = None if page is None else (str(page.imagewidth), str(page.imagelength))
    for element in re.finditer(r"<(?:\w+:)?Pixels\s[^>]*>", tiff.pages.first.description):
        pairs = re.findall(r"""(\w+)=["'](.*?)["']""", element[0])
        found = {key: unescape(value) for key, value in pairs}
        if size in (None, (found.get("SizeX"), found.get("SizeY"))):
            return found
    return {}


def _imagej(tiff: Any) -> dict[str, str]:
    """ImageJ's description. Its binary metadata, with a label for each slice, is not needed."""
    text = tiff.pages.first.imagej_description or ""
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)


def _declared_axes(tiff: Any) -> list[int]:
    """Lengths above one of the axes across pages, whether tagged depth, channel or time."""
    first = tiff.pages.first
    if imagej := _imagej(tiff):
        sizes = [int(imagej.get(key, 1)) for key in ("frames", "slices", "channels")]
        if math.prod(sizes) == 1:
            sizes = [int(imagej.get("images", 1))]
    elif ome := ome_pixels(tiff):
        sizes = [int(ome.get(f"Size{axis}", 1)) for axis in "TZC"]
        sizes[2] //= first.samplesperpixel
    elif (first.shaped_description or "").startswith("{"):
        shape = json.loads(first.shaped_description)["shape"]
        sizes = [size for size in shape if size > 1][: -len(first.shape)]
    else:
        sizes = []
    return [size for size in sizes if size > 1]


def _is_one_block(tiff: Any, count: int) -> bool:
    """Whether the slices lie end to end, as in an ImageJ stack, which over 4 GB has one header."""
    first = tiff.pages.first
    if not first.is_final or first.samplesperpixel > 1 or ome_pixels(tiff):
        return False
    start = first.dataoffsets[0]
    try:
        second = tiff.pages[1]
    except IndexError:
        return True
    # Other writers may append more pages than their first header declares.
    return bool(
        _imagej(tiff)
        and second.dataoffsets[0] == start + first.nbytes
        and not start < second.offset < start + count * first.nbytes
    )


def _chain_is_broken(tiff: Any) -> bool:
    """Whether the last page that can be reached points to another."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    pointer = tiff.filehandle.read(tiff.tiff.offsetsize)
    return len(pointer) < tiff.tiff.offsetsize or any(pointer)


def _count_slices(path: Path, tiff: Any) -> int:
    count = len(tiff.pages)
    broken = _chain_is_broken(tiff)
    while not broken and count > 1 and tiff.pages[count - 1].is_reduced:
        count -= 1
    if not broken:
        last = tiff.pages[count - 1]
        broken = last.dataoffsets[-1] + last.databytecounts[-1] > tiff.filehandle.size
    if broken:
        raise unreadable(path, f"cut short or damaged at page {count}. {COPY_AGAIN}")
    return count


def is_print_resolution(dpi: float) -> bool:
    return any(math.isclose(dpi, usual, rel_tol=0.006) for usual in _PRINT_DPI)


def page_spacing(path: Path, tiff: Any, page: Any = None) -> Spacing | None:
    """The spacing that an open TIFF states for `page`, or for its first."""
    if ome := ome_pixels(tiff, page):
        unit = ome.get("PhysicalSizeXUnit", "\u00b5m")  # The schema's default.
        axes = [a for a in "XYZ" if ome.get(f"PhysicalSize{a}Unit", "\u00b5m") == unit]
        steps = [float(ome.get(f"PhysicalSize{axis}", "nan")) for axis in axes]
        return Spacing(steps, unit, f"OME metadata of {path.name}")
    first, imagej = tiff.pages.first if page is None else page, _imagej(tiff)
    tags = [first.tags.valueof(name) for name in ("XResolution", "YResolution")]
    if not all(isinstance(tag, tuple) and len(tag) == 2 and all(tag) for tag in tags):
        return None
    steps = [denominator / numerator for numerator, denominator in tags]
    unit = imagej.get("unit") or {2: "inch", 3: "cm"}.get(first.resolutionunit, "")
    dpi = {"inch": 1, "cm": 2.54}.get(unit, 0) / steps[0]
    if not unit or is_print_resolution(dpi):
        return None
    steps.append(float(imagej.get("spacing", "nan")))
    return Spacing(steps, unit, f"{'ImageJ' if imagej else 'TIFF'} tags of {path.name}")
