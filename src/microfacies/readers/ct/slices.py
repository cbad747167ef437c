"""A folder with one image for each slice."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from microfacies.readers.ct.bruker import read_log
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.series import describe_numbering
from microfacies.readers.ct.tiff import TIFF_SUFFIXES, read_spacing
from microfacies.readers.ct.volume import (
    Volume,
    check_alike,
    check_shape,
    describe_array,
    take_grey,
)
from microfacies.readers.errors import explain_errors
from microfacies.readers.images import identify_container, read_picture
from microfacies.readers.tiff import open_tiff_file


def _read(file: Path) -> NDArray[Any]:
    with explain_errors(file):
        if identify_container(file) != "tiff":
            return take_grey(file, read_picture(file).pixels)
        with open_tiff_file(file) as tiff:
            plane = tiff.pictures[0].levels[0]
            check_shape(file, (plane.height, plane.width))
            tiff.check_whole()
            return take_grey(file, plane.read(false_colour=False))


def open_slices(scan: Scan, hints: Hints) -> Volume:
    """Open a series. `scan.files` holds its slices in order, then any Bruker log."""
    files = scan.slices
    log = scan.files[-1] if scan.files[-1] != files[-1] else None
    first = _read(files[0])
    shape, dtype = (len(files), *first.shape), first.dtype
    expected = describe_array(first.shape, dtype)
    spacing, notes = None, describe_numbering(files)
    if log:
        with explain_errors(log):
            spacing, doubts = read_log(log, shape)
        notes += doubts
    elif files[0].suffix.lower() in TIFF_SUFFIXES:
        with explain_errors(files[0]), open_tiff_file(files[0]) as tiff:
            spacing = read_spacing(files[0], tiff, tiff.series[0].key)

    def fetch(index: int) -> NDArray[Any]:
        pixels = _read(files[index])
        check_alike(files[index], "this", describe_array(pixels.shape, pixels.dtype), expected)
        return pixels

    return Volume(scan.path, shape, dtype, fetch, spacing=spacing, notes=notes)
