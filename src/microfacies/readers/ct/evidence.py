"""Whether a tree holds CT, so that `--kind` is needed only where the files leave it open."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from microfacies.errors import UnreadableError
from microfacies.readers.ct.listing import Listing, list_folder
from microfacies.readers.ct.series import split_series
from microfacies.readers.ct.stack import coloured
from microfacies.readers.ct.tiff import MOST_SLICE_PIXELS, TIFF_SUFFIXES, is_pyramid, is_stack
from microfacies.readers.images import pixel_count, read_picture

Evidence = Literal["certain", "likely"]

_FEWEST_SLICES = 20
# A tree is of one kind, so a sample of it is enough.
_MOST_FOLDERS = 60
_MOST_ENTRIES = 3000
_MOST_TIFFS = 12
_MOST_GLANCES = 12
_MOST_SERIES = 3
_PICTURES_A_SCAN = 3


def ct_evidence(path: Path) -> Evidence | None:
    """How sure the files make it that `path` is CT.

    "certain" for volumes, stacks, DICOM and scanner logs. "likely" for a long series of grey
    images whose neighbours look alike, which overlapping fields of a thin section can be too.
    None where a few scans have strayed among photomicrographs.
    """
    tiffs_left = _MOST_TIFFS
    candidates: list[list[Path]] = []
    listings, scans = list(_sample(path)), 0
    for listing in listings:
        scans += len({file.stem for file in listing.volumes}) + _is_scanner_folder(listing)
        tiffs = [file for file in listing.images if file.suffix.lower() in TIFF_SUFFIXES]
        for file in list(dict.fromkeys(tiffs[:1] + tiffs[-1:]))[:tiffs_left]:
            tiffs_left -= 1
            scans += is_stack(file, surely=True)
        if len(listing.images) >= _FEWEST_SLICES and len(candidates) < _MOST_SERIES:
            longest = split_series(listing.images)[0]
            if len(longest) >= _FEWEST_SLICES:
                candidates.append(longest)
    if scans:
        return None if _outnumbered_by_photographs(scans, listings) else "certain"
    for series in candidates:
        try:
            middle = series[len(series) // 2]
            if coloured(_glance(middle)):
                return None
            if _neighbours_look_alike(series):
                return "likely"
        except (UnreadableError, OSError):
            continue
    return None


def _is_scanner_folder(listing: Listing) -> bool:
    return bool(listing.dicoms or listing.logs or listing.acquisitions)


def _outnumbered_by_photographs(scans: int, listings: Sequence[Listing]) -> bool:
    """Whether there are more pictures in colour than a lab would keep beside so many scans."""
    folders = [each.images for each in listings if each.images and not _is_scanner_folder(each)]
    if sum(map(len, folders)) <= _PICTURES_A_SCAN * scans:
        return False
    photographs = 0
    for images in folders[:: 1 + len(folders) // _MOST_GLANCES]:
        with suppress(UnreadableError, OSError):
            if coloured(_glance(images[len(images) // 2])):
                photographs += len(images)
            else:
                scans += 1
    return photographs > _PICTURES_A_SCAN * scans


def _sample(path: Path) -> Iterator[Listing]:
    """Listings from depth first, so that a wide tree shows its leaves before the budget ends."""
    if not path.is_dir():
        listing = Listing()
        listing.add_file(path)
        yield listing
        return
    waiting, entries_left = deque([path]), _MOST_ENTRIES
    for _ in range(_MOST_FOLDERS):
        if not waiting or entries_left <= 0:
            return
        try:
            listing = list_folder(waiting.popleft(), _MOST_ENTRIES)
        except OSError:
            continue
        entries_left -= len(listing.images) + len(listing.skipped)
        waiting.extendleft(reversed(listing.folders))
        yield listing


def _glance(file: Path) -> NDArray[Any]:
    if pixel_count(file) > MOST_SLICE_PIXELS or is_pyramid(file):
        raise UnreadableError(f"{file.name} is a whole-section scan, not a slice.")
    return read_picture(file, least_pixels=128 * 128).pixels


def _neighbours_look_alike(series: Sequence[Path]) -> bool:
    """Whether most of three pairs of neighbours, away from the plug's ends, share their detail."""
    votes: list[bool] = []
    for start in (len(series) // 2, len(series) // 3, 2 * len(series) // 3):
        one, other = (_glance(file) for file in series[start : start + 2])
        if one.shape != other.shape:
            return False
        a, b = _detail(one), _detail(other)
        votes.append(bool(np.sum(a * b) > 0.5 * np.sqrt(np.sum(a * a) * np.sum(b * b))))
        if votes.count(votes[-1]) == 2:
            break
    return votes[-1]


def _detail(pixels: NDArray[Any]) -> NDArray[np.float64]:
    """A thumbnail less its shading, which all fields from one microscope share."""
    import cv2

    plane = np.nan_to_num((pixels if pixels.ndim == 2 else pixels[..., 0]).astype(np.float32))
    small = cv2.resize(plane, (64, 64), interpolation=cv2.INTER_AREA)
    return np.asarray(small - cv2.GaussianBlur(small, (0, 0), 4), np.float64)
