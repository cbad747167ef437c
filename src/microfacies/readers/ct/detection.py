"""Whether a tree holds CT, so that `--kind` is needed only where the files leave it open."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from microfacies.errors import UnreadableError
from microfacies.readers.ct.folder import Entries, list_folder
from microfacies.readers.ct.series import split_series
from microfacies.readers.ct.tiff import MOST_SLICE_PIXELS, TIFF_SUFFIXES, is_pyramid, is_stack
from microfacies.readers.ct.volume import has_colour
from microfacies.readers.images import count_pixels, read_picture
from microfacies.readers.pixels import measure_likeness, shrink_grey

Evidence = Literal["certain", "likely"]

_FEWEST_SLICES = 20
# A tree is of one kind, so a sample of it is enough.
_MOST_FOLDERS = 60
_MOST_ENTRIES = 3000
_MOST_TIFFS = 12
_MOST_GLANCES = 12
_MOST_SERIES = 3
_PICTURES_A_SCAN = 3


def detect_ct(path: Path) -> Evidence | None:
    """How sure the files make it that `path` is CT.

    "certain" for volumes, stacks, DICOM and scanner logs. "likely" for a long series of grey
    images whose neighbours look alike, which overlapping fields of a thin section can be too.
    None where a few scans have strayed among photomicrographs.
    """
    tiffs_left = _MOST_TIFFS
    candidates: list[list[Path]] = []
    sample, scans = list(_sample_folders(path)), 0
    for entries in sample:
        scans += len({file.stem for file in entries.volumes}) + _is_scanner_folder(entries)
        tiffs = [file for file in entries.images if file.suffix.lower() in TIFF_SUFFIXES]
        for file in list(dict.fromkeys(tiffs[:1] + tiffs[-1:]))[:tiffs_left]:
            tiffs_left -= 1
            scans += is_stack(file, surely=True)
        if len(entries.images) >= _FEWEST_SLICES and len(candidates) < _MOST_SERIES:
            longest = split_series(entries.images)[0]
            if len(longest) >= _FEWEST_SLICES:
                candidates.append(longest)
    if scans:
        return None if _has_more_photographs(scans, sample) else "certain"
    for series in candidates:
        with suppress(UnreadableError, OSError):
            if has_colour(_read_small(series[len(series) // 2])):
                return None
            if _has_like_neighbours(series):
                return "likely"
    return None


def _is_scanner_folder(entries: Entries) -> bool:
    return bool(entries.dicoms or entries.logs or entries.acquisitions)


def _has_more_photographs(scans: int, sample: Sequence[Entries]) -> bool:
    """Whether there are more pictures in colour than a lab would keep beside so many scans."""
    folders = [each.images for each in sample if each.images and not _is_scanner_folder(each)]
    if sum(map(len, folders)) <= _PICTURES_A_SCAN * scans:
        return False
    photographs = 0
    for images in folders[:: 1 + len(folders) // _MOST_GLANCES]:
        with suppress(UnreadableError, OSError):
            if has_colour(_read_small(images[len(images) // 2])):
                photographs += len(images)
            else:
                scans += 1
    return photographs > _PICTURES_A_SCAN * scans


def _sample_folders(path: Path) -> Iterator[Entries]:
    """Folders' entries, depth first, so that a wide tree shows its leaves within the budget."""
    if not path.is_dir():
        yield Entries().add_file(path)
        return
    waiting, entries_left = deque([path]), _MOST_ENTRIES
    for _ in range(_MOST_FOLDERS):
        if not waiting or entries_left <= 0:
            return
        try:
            entries = list_folder(waiting.popleft(), _MOST_ENTRIES)
        except OSError:
            continue
        entries_left -= len(entries.images) + len(entries.skipped)
        waiting.extendleft(reversed(entries.folders))
        yield entries


def _read_small(file: Path) -> NDArray[Any]:
    if count_pixels(file) > MOST_SLICE_PIXELS or is_pyramid(file):
        raise UnreadableError(f"{file.name} is a whole-section scan, not a slice.")
    return read_picture(file, least_pixels=128 * 128).pixels


def _has_like_neighbours(series: Sequence[Path]) -> bool:
    """Whether most of three pairs of neighbours, away from the plug's ends, share their detail."""
    votes: list[bool] = []
    for start in (len(series) // 2, len(series) // 3, 2 * len(series) // 3):
        one, other = (_read_small(file) for file in series[start : start + 2])
        if one.shape != other.shape:
            return False
        a, b = (shrink_grey(np.atleast_3d(each)[..., 0], 64) for each in (one, other))
        votes.append(measure_likeness(a, b, blur=4) > 0.5)
        if votes.count(votes[-1]) == 2:
            break
    return votes[-1]
