"""A folder with one image for each slice."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from microfacies.readers.ct.bruker import read_log
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.series import numbering_notes
from microfacies.readers.ct.stack import (
    Stack,
    as_volume_shape,
    blaming,
    describe,
    grey,
    mixed_slices,
)
from microfacies.readers.ct.tiff import TIFF_SUFFIXES, tiff_spacing
from microfacies.readers.images import container_of, read_picture
from microfacies.readers.tiff import open_tiff_file


def _read(file: Path) -> NDArray[Any]:
    with blaming(file):
        if container_of(file) != "tiff":
            return grey(file, read_picture(file).pixels)
        with open_tiff_file(file) as tiff:
            plane = tiff.pictures[0].levels[0]
            as_volume_shape(file, (plane.height, plane.width))
            tiff.check_whole()
            return grey(file, plane.read(false_colour=False))


def open_slices(scan: Scan, hints: Hints) -> Stack:
    """`scan.files` holds the slices in order, then their Bruker log if they have one."""
    files = list(scan.files)
    log = files.pop() if files[-1].suffix.lower() == ".log" else None
    first = _read(files[0])
    shape, dtype = (len(files), *first.shape), first.dtype
    expected = describe(first.shape, dtype)
    spacing, notes = None, numbering_notes(files)
    if log:
        with blaming(log):
            spacing, doubts = read_log(log, shape)
        notes += doubts
    elif files[0].suffix.lower() in TIFF_SUFFIXES:
        with blaming(files[0]):
            spacing = tiff_spacing(files[0])

    def fetch(index: int) -> NDArray[Any]:
        pixels = _read(files[index])
        if (found := describe(pixels.shape, pixels.dtype)) != expected:
            raise mixed_slices(files[index], f"this is {found}", expected)
        return pixels

    return Stack(scan.path, shape, dtype, fetch, spacing=spacing, notes=notes)
