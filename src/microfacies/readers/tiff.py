"""What a TIFF holds, for fields, scans and slices alike.

tifffile sorts the pages into series and names their axes. Here those become pictures or slices.
"""

import copy
import json
import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from microfacies.readers.contents import Pyramid, group_channels, is_same_rock, make_sketch
from microfacies.readers.segments import Segments
from microfacies.readers.tiff_planes import PALETTE, TiffPlane, check_page

_NOT_ROCK = re.compile(r"(^|[\r\n])\s*(label|macro)\b|<ImageType>(Label|Overview)", re.IGNORECASE)
_NOT_ROCK_NAME = re.compile(r"(label|macro|overview|thumbnail|map|probability)( image)?", re.I)
_MASK = 4
#: By an OME channel's name, or by its colour, which is RGBA as one signed number.
_HUES = {"red": 0, "green": 1, "blue": 2, "-16776961": 0, "16711935": 1, "65535": 2}
#: A page with no longer side than this, beside one at least three times as long, is a thumbnail.
_LONGEST_THUMBNAIL = 256
#: Cameras write no pyramids, so one is a scan as soon as it holds a few tiles.
LONGEST_PYRAMID_FIELD = 1024
#: Beside a larger page than this, a smaller one of the same proportions is a copy, unseen.
_MOST_COMPARED = 80_000_000
#: tifffile takes all pages to be alike if a few are. With fewer than this, it must look at each.
_MANY_PAGES = 100

# Damage is reported once, as an error. Without a handler, logging would print it as well.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@dataclass
class Series:
    """Pages of one size, and the same pages at each lower resolution."""

    pages: list[Any]
    #: The name and length of each axis across them, slowest first. Empty where none is declared.
    axes: list[tuple[str, int]] = field(default_factory=list)
    copies: list[list[Any]] = field(default_factory=list)

    @property
    def key(self) -> Any:
        """The page whose tags stand for all."""
        return self.pages[0].keyframe

    @property
    def area(self) -> int:
        return int(self.key.imagewidth * self.key.imagelength)


class Tiff:
    """An open TIFF, as pictures or as slices. Not for use by two threads at once."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self._open_segments = cache(Segments)
        first, count = file.pages.first, len(file.pages)
        #: The number of pages that the description promises.
        self.declared = _count_declared(file)
        #: How many of those lie end to end after a lone header, as in ImageJ's stacks over 4 GB.
        self.in_block = 0
        if count == 1 and first.is_final and first.nbytes and not file.is_ome:
            room = (file.filehandle.size - first.dataoffsets[0]) // first.nbytes
            self.in_block = min(self.declared, room) if room > 1 else 0
        self.is_cut_short = _has_broken_chain(file) or 0 < self.in_block < self.declared
        # A description is set aside where it is of more than this file holds.
        other_files = len(set(re.findall(r'FileName="(.*?)"', first.description))) > 1
        if self.declared > max(count, self.in_block) or self.is_cut_short or other_files:
            file.is_ome = file.is_imagej = file.is_shaped = False
        if count >= _MANY_PAGES and self.declared == 1:
            file.is_shaped = False  # Saved page by page, which would give a series for each.
        if count < _MANY_PAGES or self.is_cut_short:
            file.is_uniform = False

    def check_whole(self) -> None:
        if self.is_cut_short:
            raise ValueError(f"it ends at page {max(len(self.file.pages), self.in_block)}")

    @cached_property
    def series(self) -> list[Series]:
        """All but labels, masks and thumbnails, in the file's order, each with its pyramid."""
        found = _gather_series(self.file)
        kept: list[Series] = []
        for series in sorted(found, key=lambda each: (each.key.is_reduced, -each.area)):
            base = next((each for each in kept if self._is_copy(series, each)), None)
            if base and (series.key.is_tiled or series.key.is_reduced):
                if len(series.pages) == len(base.pages) and series.key.dtype == base.key.dtype:
                    base.copies.append(series.pages)
            elif not (base or (kept and _is_thumbnail(series, kept[0]))):
                kept.append(series)
        if not kept:
            raise ValueError("it holds no picture")
        for series in kept:
            check_page(series.key)
            if series.key.imagedepth > 1:
                self._open_segments(series.key)  # It holds the depth to the tiles that are there.
        return sorted(kept, key=lambda each: each.key.treeindex)

    @cached_property
    def slices(self) -> list[TiffPlane]:
        """Every full page, or layer of one, taken by itself."""
        return [
            TiffPlane((page,), self._open_segments, layer)
            for series in self.series
            for page in series.pages
            for layer in range(series.key.imagedepth)
        ]

    @cached_property
    def pictures(self) -> list[Pyramid[TiffPlane]]:
        """Every grey or colour picture, with its channels joined."""
        found = (picture for series in self.series for picture in self._join_channels(series))
        return sorted(found, key=lambda picture: picture.levels[0].frames[0].treeindex)

    def _join_channels(self, series: Series) -> Iterator[Pyramid[TiffPlane]]:
        key, count = series.key, len(series.pages)
        names, lengths = map(list, zip(*series.axes or [("I", count)], strict=True))
        is_grey = key.samplesperpixel == key.imagedepth == 1 and key.photometric != PALETTE
        if names[-1] in "IQ" and lengths[-1] == 3 and is_grey and key.bitspersample > 1:
            names[-1] = "C"
        at = next((at for at, name in enumerate(names) if name in "CS"), None)
        numbers = np.arange(count).reshape(lengths)
        numbers = numbers[..., None] if at is None else np.moveaxis(numbers, at, -1)
        others = [name for place, name in enumerate(names) if place != at]
        channels = numbers.shape[-1]
        hues = _read_hues(self.file) if channels > 2 else []
        groups = [
            sorted(group, key=hues.__getitem__)
            if set(hues[group.start : group.stop]) == {0, 1, 2}
            else list(group)
            for group in group_channels(channels)
        ]
        if key.samplesperpixel > 1:
            groups = [[channel] for channel in range(channels)]
        is_lights = key.samplesperpixel % 3 == 0 and not any(key.extrasamples)
        starts = range(0, key.samplesperpixel if is_lights else 1, 3)
        levels = [series.pages, *sorted(series.copies, key=lambda pages: -pages[0].size)]
        for *place, group, start, layer in np.ndindex(
            *numbers.shape[:-1], len(groups), len(starts), key.imagedepth
        ):
            own = [numbers[*place, channel] for channel in groups[group]]
            planes = [
                TiffPlane(tuple(pages[n] for n in own), self._open_segments, layer, starts[start])
                for pages in levels
            ]
            beside = (step for name, step in zip(others, place, strict=True) if name != "Z")
            is_stack = "Z" in others or key.imagedepth > 1
            yield Pyramid(planes, (key.offset, group, start, *beside) if is_stack else None)

    def _is_copy(self, small: Series, large: Series) -> bool:
        """Whether `small` is `large` at a lower resolution."""
        page, base = small.key, large.key
        skew = abs(page.imagewidth * base.imagelength - page.imagelength * base.imagewidth)
        longer = max(base.imagewidth, base.imagelength)
        if not 0 < page.imagewidth < base.imagewidth or skew > 2 * longer:
            return False
        if page.samplesperpixel != base.samplesperpixel:
            return False
        if _is_thumbnail(small, large) or page.is_subifd or large.area > _MOST_COMPARED:
            return True
        if (page.is_tiled or base.is_tiled) and longer > LONGEST_PYRAMID_FIELD:
            return True
        # Nothing says whether it is a preview or a field that was taken with fewer pixels.
        one, other = (TiffPlane((each,), self._open_segments).read() for each in (page, base))
        return is_same_rock(make_sketch(one), make_sketch(other))


@contextmanager
def open_tiff_file(path: Path) -> Iterator[Tiff]:
    import tifffile

    # Micro-Manager's own indexes lead to other files. Its OME or ImageJ description serves.
    with tifffile.TiffFile(path, is_mmstack=False, is_ndtiff=False) as file:
        yield Tiff(file)


def find_in_ome(file: Any, element: str) -> list[dict[str, str]]:
    """The attributes of each such element of a file's OME-XML."""
    from html import unescape

    return [
        {key: unescape(value) for key, value in re.findall(r"""(\w+)=["'](.*?)["']""", tag)}
        for tag in re.findall(rf"<(?:\w+:)?{element}\s[^>]*>", file.pages.first.description)
    ]


def read_imagej(file: Any) -> dict[str, str]:
    """ImageJ's description. Its binary metadata, with a label for each slice, is not needed."""
    text = file.pages.first.imagej_description or ""
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)


def _count_declared(file: Any) -> int:
    """The pages that the description promises. tifffile would set aside room for all of them."""
    first, imagej = file.pages.first, read_imagej(file)
    if images := find_in_ome(file, "Pixels"):
        planes = max(math.prod(int(i.get(f"Size{axis}", 1)) for axis in "TZC") for i in images)
        return int(planes // first.samplesperpixel)
    if (first.shaped_description or "").startswith("{"):
        return int(math.prod(json.loads(first.shaped_description)["shape"]) // max(1, first.size))
    return int(imagej.get("images", 1)) // (first.shaped[0] if "channels" in imagej else 1)


def _has_broken_chain(file: Any) -> bool:
    """Whether the last page that can be reached points to another."""
    file.filehandle.seek(file.pages.next_page_offset)
    return any(file.filehandle.read(file.tiff.offsetsize)) and not file.is_ndpi


def _gather_series(file: Any) -> list[Series]:
    """The series that show rock. Pages with no declared axes are put together by their size."""
    found, loose = [], defaultdict(list)
    rock = [series for series in file.series if _shows_rock(series)]
    for series in rock or file.series[:1]:
        levels = [_list_pages(level) for level in series.levels]
        axes = _name_axes(series, len(levels[0]))
        if axes or (series.is_pyramidal and series.kind != "generic"):
            copies = [level for level in levels[1:] if len(level) == len(levels[0])]
            found.append(Series(levels[0], axes, copies))
        else:
            for page in (page for level in levels for page in level):
                key = page.keyframe
                if not rock or key is series.keyframe or not _NOT_ROCK.search(key.description):
                    loose[key.shape, key.dtype, key.is_reduced].append(page)
    return found + [Series(sorted(pages, key=lambda p: p.treeindex)) for pages in loose.values()]


def _shows_rock(series: Any) -> bool:
    key = series.keyframe
    is_aside = _NOT_ROCK_NAME.fullmatch(series.name) or _NOT_ROCK.search(key.description[:2000])
    return not (is_aside or key.subfiletype & _MASK)


def _list_pages(series: Any) -> list[Any]:
    """A series' pages. Where they lie end to end, their own headers are not read."""
    key = series.keyframe
    count = series.size // max(1, key.size)
    if count < 2 or series.kind in ("generic", "uniform") or series.dataoffset is None:
        return [page for page in series if page is not None]
    if series.dataoffset + series.nbytes > key.parent.filehandle.size:
        raise ValueError("it declares more pixels than it holds")
    pages = [copy.copy(key) for _ in range(count)]
    for number, page in enumerate(pages):
        page.dataoffsets = tuple(offset + number * key.nbytes for offset in key.dataoffsets)
    return pages


def _name_axes(series: Any, count: int) -> list[tuple[str, int]]:
    """The axes across `count` pages, unless they say no more than that there are several."""
    axes = [(n, size) for n, size in zip(series.axes, series.shape, strict=True) if size > 1]
    axes = axes[: -sum(size > 1 for size in series.keyframe.shape)]
    is_plain = len(axes) == 1 and axes[0][0] in "IQ"
    return [] if is_plain or math.prod(size for _, size in axes) != count else axes


def _is_thumbnail(series: Series, largest: Series) -> bool:
    side, longest = (max(each.key.imagewidth, each.key.imagelength) for each in (series, largest))
    is_small = side <= max(longest / 8, min(_LONGEST_THUMBNAIL, longest / 3))
    return bool(series.key.is_reduced or (is_small and len(series.pages) <= len(largest.pages)))


def _read_hues(file: Any) -> list[int]:
    """For each channel, 0, 1 or 2 where OME or ImageJ says that it is red, green or blue."""
    if file.is_imagej:
        tables = np.reshape(file.imagej_metadata.get("LUTs", ()), (-1, 3, 256))
        return [int(table[:, -1].argmax()) for table in tables]
    return [
        _HUES.get(channel.get("Name", "").lower(), _HUES.get(channel.get("Color", ""), -1))
        for channel in find_in_ome(file, "Channel")
    ]
