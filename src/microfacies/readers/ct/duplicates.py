"""One reconstruction that is saved in several formats is one scan."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.errors import UnreadableError
from microfacies.readers.ct.formats import FORMATS, open_scan
from microfacies.readers.ct.scan import Scan
from microfacies.readers.pixels import measure_likeness, shrink_grey

#: What a name says of how a plug is stored, and not of which plug it is.
_FORM = re.compile(
    r"(?<![a-z])(tiff?|dicom|dcm|bmp|png|jpe?g|raw|vol(ume)?|rec(on|onstruction)?|slices"
    r"|proj(ections)?|export)(?![a-z])|(?<!\d)(8|16|32)[-_ ]?bits?"
)


@dataclass(frozen=True)
class _Summary:
    shape: tuple[int, int, int]
    #: The centres of the one or two middle slices, shrunk.
    centres: list[NDArray[Any]]
    is_greyscale: bool
    #: Higher for the better copy: depth counts first, then no loss, then a voxel size.
    merit: tuple[bool, ...]


def find_duplicates(scans: Sequence[Scan]) -> Iterator[tuple[Scan, Scan]]:
    """Each scan that repeats a better one of the same name in another format, with that one."""
    namesakes: defaultdict[Path, list[Scan]] = defaultdict(list)
    for scan in scans:
        namesakes[_identify_plug(scan.path.absolute(), scan.path in scan.files)].append(scan)
    for group in namesakes.values():
        if len(set(map(_name_form, group))) < 2:
            continue
        summaries = {scan: _summarise(scan) for scan in group}
        merits = {scan: each.merit if each else () for scan, each in summaries.items()}
        best = max(group, key=lambda scan: (merits[scan], scan.format == "slices"))
        for scan in group:
            used, other = summaries[best], summaries[scan]
            if used and _name_form(scan) != _name_form(best):
                is_named_alike = _list_stems(scan) == _list_stems(best) != set()
                if _is_original(scan) or is_named_alike or (other and _is_same_scan(used, other)):
                    yield scan, best


def _identify_plug(path: Path, is_file: bool) -> Path:
    """One key for `P1.nrrd`, `P1_tiff/`, `P1/DICOM/` and `P1/P1.vol`."""
    name = _strip_form(Path(path.name.removesuffix(".gz")).stem if is_file else path.name)
    if path.parent != path and name in ("", _strip_form(path.parent.name)):
        return _identify_plug(path.parent, False)
    return path.parent / name


def _strip_form(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _FORM.sub("", name.lower())))


def _name_form(scan: Scan) -> str:
    return scan.files[0].suffix.lower() if scan.format == "slices" and scan.files else scan.format


def _is_original(scan: Scan) -> bool:
    """Whether it is of a kind that is never read, and that users are told to export."""
    known = FORMATS.get(scan.format)
    return scan.format == "projections" or bool(known and isinstance(known.open, str))


def _list_stems(scan: Scan) -> set[Path]:
    """The paths of a series' slices, without their suffixes. A single file has none."""
    return set() if scan.path in scan.files else {file.with_suffix("") for file in scan.slices}


def _summarise(scan: Scan) -> _Summary | None:
    try:
        with closing(open_scan(scan)) as volume:
            count, rows, columns = volume.shape
            centre = np.s_[rows // 4 : rows - rows // 4, columns // 4 : columns - columns // 4]
            centres = [volume.read(z)[centre] for z in sorted({(count - 1) // 2, count // 2})]
    except UnreadableError:
        return None
    is_grey, is_lossy = len(np.unique(centres[0])) > 8, _name_form(scan) in (".jpg", ".jpeg")
    merit = (is_grey, volume.dtype.itemsize > 1, not is_lossy, volume.voxel is not None)
    return _Summary(volume.shape, [shrink_grey(each, 32) for each in centres], is_grey, merit)


def _is_same_scan(one: _Summary, other: _Summary) -> bool:
    """Whether two scans show one rock, in any grey window and reversed along any axis."""
    flips = (b for a in other.centres for b in (a, a[::-1], a[:, ::-1], a[::-1, ::-1]))
    is_comparable = one.is_greyscale and one.shape == other.shape
    return is_comparable and any(measure_likeness(one.centres[0], b, blur=3) > 0.9 for b in flips)
