"""DICOM: a series with one file for each slice, or one file of many frames."""

import io
import os
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.errors import join_names
from microfacies.readers.ct.scan import Hints, Scan
from microfacies.readers.ct.volume import MOST_HOLES, Volume, check_alike, check_shape, take_grey
from microfacies.readers.errors import blame_file, explain_errors
from microfacies.readers.units import Spacing

DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")

_IMAGE_TYPE, _SERIES, _INSTANCE = 0x00080008, 0x0020000E, 0x00200013
_POSITION, _ORIENTATION = 0x00200032, 0x00200037
_FRAMES, _ROWS, _SPACING = 0x00280008, 0x00280010, 0x00280030
_INTERCEPT, _SLOPE = 0x00281052, 0x00281053
_SOP_CLASS, _ACQUISITION = 0x00080016, 0x00200012
_TAGS = [
    *(_IMAGE_TYPE, _SOP_CLASS, _SERIES, _ACQUISITION, _INSTANCE, _POSITION, _ORIENTATION),
    *(_FRAMES, _ROWS, _SPACING, _INTERCEPT, _SLOPE),
]
#: The SOP classes of presentation states and structured reports, which hold no pixels.
_REPORTS = ("1.2.840.10008.5.1.4.1.1.11.", "1.2.840.10008.5.1.4.1.1.88.")


@dataclass(frozen=True)
class _SliceHeader:
    file: Path
    series: str
    acquisition: str
    is_slice: bool
    frames: int
    instance: float
    #: Millimetres along the slice's normal.
    position: float | None
    #: Millimetres between columns, then rows.
    steps: tuple[float, ...]
    rescale: tuple[float, float]
    #: Which frame of a multi-frame file this is.
    frame: int | None = None


class _BoundedFile(io.BufferedReader):
    """A file whose `read` sets aside no more than the file holds, however much is asked for."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(os.fspath(path)))
        self._size = os.fstat(self.fileno()).st_size

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size if size is None else min(size, self._size))


def is_dicom(file: Path) -> bool:
    """By suffix, or by the magic word for files that have none or are named by a UID."""
    suffix = file.suffix.lower()
    if suffix in DICOM_SUFFIXES:
        return True
    if suffix[1:].isalpha() or file.name.upper() == "DICOMDIR":
        return False
    try:
        with file.open("rb") as stream:
            return stream.read(132)[128:] == b"DICM"
    except OSError:
        return False


def is_multiframe(file: Path) -> bool:
    """Whether `file` is a volume by itself."""
    try:
        return _read_header(file).frames > 1
    except Exception:  # Opening the series will say what is wrong.
        return False


def _import_pydicom() -> Any:
    import pydicom

    import_module("microfacies.readers.ct.dicom_codecs")
    # Industrial scanners bend the standard, and pydicom warns of each such value.
    warnings.filterwarnings("ignore", module="pydicom")
    return pydicom


def _read_header(file: Path) -> _SliceHeader:
    # Every file of a series is visited, so values are taken raw and parsing stops early.
    with _BoundedFile(file) as stream:
        dataset = _import_pydicom().filereader.read_partial(
            stream, lambda tag, *_: int(tag) > _SLOPE, force=True, specific_tags=_TAGS
        )
    values = {int(tag): dataset.get_item(tag, keep_deferred=True).value for tag in dataset.keys()}  # noqa: SIM118

    def read_text(tag: int) -> str:
        return (values.get(tag) or b"").decode("latin-1").strip("\0 ")

    def read_numbers(tag: int, *default: float) -> tuple[float, ...]:
        return tuple(float(part) for part in read_text(tag).split("\\") if part) or default

    report = read_text(_SOP_CLASS).startswith(_REPORTS)
    if _ROWS not in values and not report:
        raise ValueError("it has no DICOM image header")
    return _SliceHeader(
        file,
        series=read_text(_SERIES),
        acquisition=read_text(_ACQUISITION),
        is_slice=not report and "LOCALIZER" not in read_text(_IMAGE_TYPE),
        frames=int(read_numbers(_FRAMES, 1)[0]),
        instance=read_numbers(_INSTANCE, 0)[0],
        position=_project_on_normal(read_numbers(_POSITION), read_numbers(_ORIENTATION)),
        steps=read_numbers(_SPACING)[::-1],
        rescale=(read_numbers(_SLOPE, 1)[0], read_numbers(_INTERCEPT, 0)[0]),
    )


def _project_on_normal(origin: Sequence[float], orientation: Sequence[float]) -> float | None:
    if not origin:
        return None
    (x, y, z), (a, b, c, d, e, f) = origin, orientation or (1, 0, 0, 0, 1, 0)
    return x * (b * f - c * e) + y * (c * d - a * f) + z * (a * e - b * d)


def _read_pixels(file: Path, frame: int | None = None) -> NDArray[Any]:
    pydicom = _import_pydicom()
    with explain_errors(file), _BoundedFile(file) as stream:
        source = stream
        if frame is None:
            # The whole dataset, so that pydicom checks the length of the pixel data.
            source = pydicom.dcmread(stream, force=True)
            meta = source.file_meta
            meta.TransferSyntaxUID = meta.get("TransferSyntaxUID", "1.2.840.10008.1.2")
        try:
            return take_grey(file, pydicom.pixels.pixel_array(source, index=frame))
        except (RuntimeError, NotImplementedError) as error:
            raise blame_file(
                file, "its compressed pixels cannot be decoded. Export the series uncompressed."
            ) from error


def open_dicom(scan: Scan, hints: Hints) -> Volume:
    headers = []
    for file in scan.files:
        with explain_errors(file):
            headers.append(_read_header(file))
    notes = []
    if others := [header.file.name for header in headers if not header.is_slice]:
        notes.append(f"Scout views and reports are left out: {join_names(others)}.")
    headers = _require_one_series(scan.path, [header for header in headers if header.is_slice])
    if len(headers) == 1 and headers[0].frames > 1:
        headers = _read_frame_headers(headers[0])
    headers, positions = _sort_slices(scan.path, headers, notes)
    between, doubts = _judge_steps(positions, [_name_slice(header) for header in headers])
    scaled = any(header.rescale != (1, 0) for header in headers)
    first = _read_pixels(headers[0].file, headers[0].frame)
    shape, dtype = (len(headers), *first.shape), first.dtype

    def fetch(index: int) -> NDArray[Any]:
        file = headers[index].file
        pixels = _read_pixels(file, headers[index].frame)
        check_alike(file, "this", (pixels.shape, pixels.dtype), (shape[1:], dtype))
        slope, intercept = headers[index].rescale
        return pixels.astype(np.float32) * slope + intercept if scaled else pixels

    steps = (*headers[0].steps, *between) if headers[0].steps else ()
    spacing = Spacing(steps, "mm", f"PixelSpacing of {headers[0].file.name}")
    volume = Volume(scan.path, shape, dtype, fetch, spacing, notes=notes + doubts)
    volume.positions = positions if doubts else None
    _check_one_scan(volume)
    return volume


def _name_slice(header: _SliceHeader) -> str:
    return header.file.name if header.frame is None else f"frame {header.frame + 1}"


def _require_one_series(path: Path, headers: list[_SliceHeader]) -> list[_SliceHeader]:
    sizes = Counter(header.series for header in headers)
    if not sizes:
        raise blame_file(path, "holds only scout views or reports. Export the axial series.")
    if len(sizes) > 1:
        starts = {header.series: header.file.name for header in reversed(headers)}
        found = join_names(
            f"{count} files from {starts[series]}" for series, count in sizes.items()
        )
        raise blame_file(
            path, f"holds {len(sizes)} DICOM series ({found}). Put each in a folder of its own."
        )
    return headers


def _sort_slices(
    path: Path, headers: Sequence[_SliceHeader], notes: list[str]
) -> tuple[list[_SliceHeader], NDArray[np.float64]]:
    """The slices by rising position, and those positions if they are known. Adds to `notes`."""
    positions = np.array([header.position for header in headers], dtype=float)
    if np.isnan(positions).any() or np.ptp(positions) == 0:
        if len(headers) > 1 and headers[0].frame is None:
            notes.append("The slices state no positions; they are ordered by instance number.")
        return sorted(headers, key=lambda header: header.instance), positions[:0]
    if headers[0].frame is not None and positions[0] > positions[-1]:
        positions = -positions  # Frames keep the direction that they are stored in.
    ordered = [headers[index] for index in np.argsort(positions, kind="stable")]
    # A medical scanner may count each turn as an acquisition. Those follow one another.
    runs = [next(run) for _, run in groupby(ordered, lambda header: header.acquisition)]
    starts = {header.acquisition: _name_slice(header) for header in reversed(runs)}
    if len(runs) > len(starts):
        raise blame_file(
            path,
            f"holds {len(starts)} DICOM series, as acquisitions that overlap (from "
            f"{join_names(sorted(starts.values()))}). Put each in a folder of its own.",
        )
    steps = np.diff(np.sort(positions))
    if not steps.all():
        at = int(np.argmin(steps))
        raise blame_file(
            path,
            f"{_name_slice(ordered[at])} and {_name_slice(ordered[at + 1])} lie at one position. "
            "Remove copies, or put each acquisition in a folder of its own.",
        )
    return ordered, np.sort(positions)


def _read_frame_headers(header: _SliceHeader) -> list[_SliceHeader]:
    """A header for each frame, from the sequences in which an enhanced file keeps them."""
    with _BoundedFile(header.file) as stream:
        dataset = _import_pydicom().dcmread(stream, stop_before_pixels=True, force=True)
    check_shape(header.file, (header.frames, dataset.Rows, dataset.Columns))
    shared = list(dataset.get("SharedFunctionalGroupsSequence", []))
    own = list(dataset.get("PerFrameFunctionalGroupsSequence", []))

    def find(frame: int, sequence: str, keyword: str, default: Any = ()) -> Any:
        items = (
            group[sequence][0] for group in own[frame : frame + 1] + shared if sequence in group
        )
        return next((item.get(keyword, default) for item in items), default)

    stated = find(0, "PixelMeasuresSequence", "PixelSpacing")
    steps = tuple(map(float, stated))[::-1] or header.steps
    orientation = find(0, "PlaneOrientationSequence", "ImageOrientationPatient")
    frames, scaling = [], "PixelValueTransformationSequence"
    for frame in range(header.frames):
        slope = float(find(frame, scaling, "RescaleSlope", header.rescale[0]))
        intercept = float(find(frame, scaling, "RescaleIntercept", header.rescale[1]))
        at = _project_on_normal(
            find(frame, "PlanePositionSequence", "ImagePositionPatient"), orientation
        )
        frames.append(
            replace(header, frame=frame, position=at, steps=steps, rescale=(slope, intercept))
        )
    return frames


def _judge_steps(
    positions: NDArray[np.float64], names: Sequence[str]
) -> tuple[list[float], list[str]]:
    """The usual step between rising `positions` in mm, if there is one, and a note if they vary."""
    steps = np.diff(positions)
    if not steps.size:
        return [], []
    usual = float(np.quantile(steps, 0.5, method="lower"))
    gaps = [name for name, step in zip(names, steps, strict=False) if step > 1.5 * usual]
    notes = [f"Gaps in the slice positions after {join_names(gaps)}."] * bool(gaps)
    if len(gaps) > MOST_HOLES or steps.min() < usual / 1.5:
        notes.append(
            f"The slices are unevenly spaced, {steps.min():.3g} to {steps.max():.3g} mm apart, "
            "and are chosen by position."
        )
    return [usual], notes


def _check_one_scan(volume: Volume) -> None:
    """Refuse a volume in which slices are far more like the next but one than like the next."""
    middle = volume.shape[0] // 2
    if middle < 3 or min(volume.shape[1:]) < 16:
        return
    a, b, c, d = (volume.read(z).astype(np.float32) for z in range(middle - 2, middle + 2))
    if np.abs(b - c).mean() > 1.3 * max(np.abs(a - c).mean(), np.abs(b - d).mean()):
        raise blame_file(
            volume.path, "holds 2 series, whose slices alternate. Put each in a folder of its own."
        )
