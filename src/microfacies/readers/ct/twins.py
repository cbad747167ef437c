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

#: What a name says of how a plug is stored, and not of which plug it is.
_FORM = re.compile(
    r"(?<![a-z])(tiff?|dicom|dcm|bmp|png|jpe?g|raw|vol(ume)?|rec(on|onstruction)?|slices"
    r"|proj(ections)?|export)(?![a-z])|(?<!\d)(8|16|32)[-_ ]?bits?"
)


@dataclass(frozen=True)
class _Glance:
    shape: tuple[int, int, int]
    #: The centres of the one or two middle slices, small and without their shading.
    details: list[NDArray[Any]]
    is_greyscale: bool
    #: Higher for the better copy: depth counts first, then no loss, then a voxel size.
    merit: tuple[bool, ...]


def find_twins(scans: Sequence[Scan]) -> Iterator[tuple[Scan, Scan]]:
    """Each scan that repeats a better one of the same name in another format, with that one."""
    namesakes: defaultdict[Path, list[Scan]] = defaultdict(list)
    for scan in scans:
        namesakes[_plug_of(scan.path.absolute(), scan.path in scan.files)].append(scan)
    for group in namesakes.values():
        if len(set(map(_form_of, group))) < 2:
            continue
        glances = {scan: _glance(scan) for scan in group}
        merits = {scan: glance.merit if glance else () for scan, glance in glances.items()}
        best = max(group, key=lambda scan: (merits[scan], scan.format == "slices"))
        for scan in group:
            used, other = glances[best], glances[scan]
            if used and _form_of(scan) != _form_of(best):
                is_named_alike = _is_original(scan) or _stems(scan) == _stems(best) != set()
                if is_named_alike or (other and _look_alike(used, other)):
                    yield scan, best


def _plug_of(path: Path, is_file: bool) -> Path:
    """One key for `P1.nrrd`, `P1_tiff/`, `P1/DICOM/` and `P1/P1.vol`."""
    name = _bare(Path(path.name.removesuffix(".gz")).stem if is_file else path.name)
    if path.parent != path and name in ("", _bare(path.parent.name)):
        return _plug_of(path.parent, False)
    return path.parent / name


def _bare(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _FORM.sub("", name.lower())))


def _form_of(scan: Scan) -> str:
    return scan.files[0].suffix.lower() if scan.format == "slices" and scan.files else scan.format


def _is_original(scan: Scan) -> bool:
    """Whether it is of a kind that is never read, and that users are told to export."""
    known = FORMATS.get(scan.format)
    return scan.format == "projections" or bool(known and isinstance(known.open, str))


def _stems(scan: Scan) -> set[Path]:
    """The paths of a series' slices, without their suffixes. A single file has none."""
    slices = [file for file in scan.files if file.suffix.lower() != ".log"]
    return set() if scan.path in scan.files else {file.with_suffix("") for file in slices}


def _glance(scan: Scan) -> _Glance | None:
    import cv2

    try:
        with closing(open_scan(scan)) as volume:
            count, rows, columns = volume.shape
            centre = np.s_[rows // 4 : rows - rows // 4, columns // 4 : columns - columns // 4]
            centres = [volume.read(z)[centre] for z in sorted({(count - 1) // 2, count // 2})]
    except UnreadableError:
        return None
    planes = (np.nan_to_num(each.astype(np.float64)).clip(-1e15, 1e15) for each in centres)
    small = [cv2.resize(plane, (32, 32), interpolation=cv2.INTER_AREA) for plane in planes]
    levels, is_lossy = len(np.unique(centres[0])), _form_of(scan) in (".jpg", ".jpeg")
    return _Glance(
        volume.shape,
        [each - cv2.GaussianBlur(each, (0, 0), 3) for each in small],
        levels > 8,
        (levels > 8, volume.dtype.itemsize > 1, not is_lossy, volume.voxel is not None),
    )


def _look_alike(one: _Glance, other: _Glance) -> bool:
    """An export may have another grey window, and run the other way along any axis."""
    a = one.details[0]
    return (
        one.is_greyscale
        and one.shape == other.shape
        and any(
            np.sum(a * b) > 0.9 * np.sqrt(np.sum(a * a) * np.sum(b * b))
            for detail in other.details
            for b in (detail, detail[::-1], detail[:, ::-1], detail[::-1, ::-1])
        )
    )
