"""Stacks in one TIFF: plain multi-page, volumetric, ImageJ, OME and BigTIFF."""

import math
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.volume import Volume, check_alike, check_shape, has_colour, take_grey
from microfacies.readers.errors import blame_file
from microfacies.readers.pixels import TURNED
from microfacies.readers.tiff import Tiff, find_in_ome, open_tiff_file, read_imagej
from microfacies.readers.units import MICROMETRES_IN, Spacing

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8")
#: More than any detector gives. A larger image is a whole-section scan, and slow to decode.
MOST_SLICE_PIXELS = 8192**2
#: From so many grey pictures in a file it is taken for CT, and from so many it cannot be fields.
_LIKELY_SLICES, _CERTAIN_SLICES = 4, 20
_PRINT_DPI = (72, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 400, 600, 1200)


def is_stack(path: Path, *, surely: bool = False) -> bool:
    """Whether a TIFF holds several slices, rather than one image and its thumbnail or pyramid.

    With `surely`, they must be grey, and more than a photomicrograph has channels or exposures.
    """
    with suppress(Exception), open_tiff_file(path) as tiff:  # Reading it will say what is wrong.
        if surely:
            return holds_scan(tiff, _LIKELY_SLICES)
        return not tiff.file.is_svs and (tiff.is_cut_short or _count_slices(tiff) > 1)
    return False


def holds_scan(tiff: Tiff, least: int = _CERTAIN_SLICES) -> bool:
    """Whether an open TIFF has `least` grey pictures, or very many of grey saved as colour."""
    slices = _count_slices(tiff)
    if slices < least or tiff.file.is_svs:
        return False
    plane, *copies = tiff.pictures[len(tiff.pictures) // 2].levels
    if plane.width * plane.height > MOST_SLICE_PIXELS:
        return False
    if len(plane.frames) > 1 and len(tiff.series[0].axes) == 1:
        return slices >= _CERTAIN_SLICES  # Some writers declare slices to be channels.
    count = max(len(tiff.pictures), tiff.in_block)
    if count >= _CERTAIN_SLICES:
        return not (plane.is_colour and has_colour(plane.read(false_colour=False)))
    # A pyramid may hold channels, lights and focal planes, each on a page.
    is_grey = len(plane.frames) == plane.pages[0].samplesperpixel == 1
    return count >= least and is_grey and not (copies and plane.is_tiled)


def _count_slices(tiff: Tiff) -> int:
    return int(max(tiff.in_block, *(len(s.pages) * s.key.imagedepth for s in tiff.series)))


def is_pyramid(path: Path) -> bool:
    """Whether a file is a tiled TIFF with reduced copies."""
    with suppress(Exception), open_tiff_file(path) as tiff:  # It may be damaged, or no TIFF.
        return any(series.key.is_tiled and series.copies for series in tiff.series)
    return False


def open_tiff(scan: Scan, hints: Hints) -> Volume:
    path = scan.path
    with ExitStack() as opened:
        tiff = opened.enter_context(open_tiff_file(path))
        tiff.check_whole()
        key = tiff.series[0].key
        check_shape(path, (_count_slices(tiff), key.imagelength, key.imagewidth))
        if any(len(s.axes) + (s.key.imagedepth > 1) > 1 for s in tiff.series):
            raise blame_file(
                path,
                "is a hyperstack, with several channels or times for each slice. "
                "Export one channel as a plain stack.",
            )
        slices = tiff.slices
        last = slices[-1].pages[0]
        if last.dataoffsets[-1] + last.databytecounts[-1] > tiff.file.filehandle.size:
            raise ValueError(f"it ends at page {len(slices)}")

        def fetch(index: int) -> NDArray[Any]:
            page = slices[index].pages[0]
            found, first = (page.shape, page.dtype), (key.shape, key.dtype)
            check_alike(path, f"page {page.index + 1}", found, first)
            return take_grey(path, slices[index].read(false_colour=False))

        size = (key.imagelength, key.imagewidth)
        shape = (len(slices), *(size[::-1] if slices[0].orientation in TURNED else size))
        notes = []
        if 1 < len(slices) < tiff.declared:
            notes.append(f"{path.name} declares {tiff.declared} slices and holds {len(slices)}.")
        spacing = read_spacing(path, tiff, key)
        volume = Volume(path, shape, slices[0].dtype, fetch, spacing, notes=notes)
        volume.close = opened.pop_all().close
        return volume


def is_print_size(um: float) -> bool:
    """Whether a pixel size is that of a resolution which image editors write by default."""
    return any(math.isclose(MICROMETRES_IN["inch"] / um, dpi, rel_tol=0.006) for dpi in _PRINT_DPI)


def read_spacing(path: Path, tiff: Tiff, page: Any) -> Spacing | None:
    """The spacing that an open TIFF states for one of its pages."""
    size = str(page.imagewidth), str(page.imagelength)
    images = find_in_ome(tiff.file, "Pixels")
    if len(images) == len(tiff.file.series):
        pairs = zip(images, tiff.file.series, strict=True)
        images = [image for image, s in pairs if s.keyframe.offset == page.offset] or images
    if ome := next((i for i in images if (i.get("SizeX"), i.get("SizeY")) == size), None):
        unit = ome.get("PhysicalSizeXUnit", "\u00b5m")  # The schema's default.
        axes = [a for a in "XYZ" if ome.get(f"PhysicalSize{a}Unit", "\u00b5m") == unit]
        steps = [float(ome.get(f"PhysicalSize{axis}", "nan")) for axis in axes]
        return Spacing(steps, unit, f"OME metadata of {path.name}")
    imagej = read_imagej(tiff.file)
    tags = [page.tags.valueof(name) for name in ("XResolution", "YResolution")]
    if not all(isinstance(tag, tuple) and len(tag) == 2 and all(tag) for tag in tags):
        return None
    steps = [denominator / numerator for numerator, denominator in tags]
    unit = imagej.get("unit") or {2: "inch", 3: "cm"}.get(page.resolutionunit, "")
    if not unit or (unit in ("inch", "cm") and is_print_size(steps[0] * MICROMETRES_IN[unit])):
        return None
    steps.append(float(imagej.get("spacing", "nan")))
    return Spacing(steps, unit, f"{'ImageJ' if imagej else 'TIFF'} tags of {path.name}")
