"""From a tree of files to its scans, by names and small headers where those tell."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from natsort import natsort_keygen, ns

from microfacies.errors import UnreadableError, join_names
from microfacies.readers.ct.detection import Entries, list_folder
from microfacies.readers.ct.dicom import is_multiframe
from microfacies.readers.ct.duplicates import find_duplicates
from microfacies.readers.ct.formats import FORMATS, identify_format
from microfacies.readers.ct.hdf5 import is_block
from microfacies.readers.ct.projections import RECONSTRUCT, is_named_as_projection
from microfacies.readers.ct.scan import FoundScans, Scan
from microfacies.readers.ct.slices import find_log, is_named_as_slices, split_series
from microfacies.readers.ct.tiff import TIFF_SUFFIXES, is_stack
from microfacies.readers.errors import blame_file, explain_errors

_natural = natsort_keygen(alg=ns.PATH | ns.IGNORECASE)
#: So few images beside volumes or plug folders are pictures of them, not a scan.
_FEW = 3
_PROJECTION = "a projection; the reconstruction is used"
_DUPLICATE = "the same reconstruction is used in another format"


def find_scans(path: Path) -> FoundScans:
    """The scans in a file or a folder tree, and the files left out, in natural order.

    A bad plug never raises here. It becomes a scan that fails when it is opened.
    """
    found = _search_folder(path, frozenset()) if path.is_dir() else _search_file(path)
    found.scans.sort(key=lambda scan: _natural(scan.path))
    found.skipped.sort(key=lambda pair: _natural(pair[0]))
    return found


def _fail_scan(path: Path, files: Iterable[Path], format: str, cause_and_remedy: str) -> Scan:
    return Scan(path, tuple(files), format, str(blame_file(path, cause_and_remedy)))


def _search_file(file: Path) -> FoundScans:
    if not file.is_file():
        cause = "no such file or folder. Check the path."
        return FoundScans([_fail_scan(file, (), "unknown", cause)])
    entries = Entries().add_file(file)
    if entries.images or entries.previews:
        is_volume = file.suffix.lower() in TIFF_SUFFIXES and is_stack(file)
        scan = Scan(file, (file,), "tiff") if is_volume else _make_slice_scan(file, [file])
        return FoundScans([scan])
    if entries.dicoms:
        return FoundScans([Scan(file, (file,), "dicom")])
    if entries.logs or entries.acquisitions:
        cause = "describes a scan but holds no voxels. Give the folder of slices, or the volume."
        return FoundScans([_fail_scan(file, (file,), "log", cause)])
    if identify_format(file.name) in ("raw", None):
        # Its header may lie beside it, under any name.
        with suppress(OSError):
            for scan in _pair_volumes(list_folder(file.parent).volumes).scans:
                if file in scan.files:
                    return FoundScans([scan])
    return FoundScans(_pair_volumes(entries.volumes).scans, entries.skipped)


def _search_folder(folder: Path, above: frozenset[Path]) -> FoundScans:
    real = folder.resolve()
    if real in above:
        return FoundScans(skipped=[(folder, "a link to a folder that contains it")])
    try:
        entries = list_folder(folder)
    except OSError as error:
        cause = f"cannot be listed ({error.strerror}). Check its permissions."
        return FoundScans([_fail_scan(folder, (), "unknown", cause)])
    found = FoundScans(skipped=entries.skipped)
    found.skip(entries.previews, "a preview")
    series, stacks = _split_stacks(entries.images)
    blocks = sorted(filter(is_block, entries.volumes), key=_natural)
    parts = [_search_folder(child, above | {real}) for child in entries.folders]
    for part in (*parts, _pair_volumes([file for file in entries.volumes if not is_block(file)])):
        found.scans.extend(part.scans)
        found.skipped.extend(part.skipped)
        found.strays.extend(part.strays)
    found.scans.extend(Scan(file, (file,), "tiff") for file in stacks)
    found.scans.extend([Scan(folder, tuple(blocks), "netcdf")] if blocks else [])
    found.scans.extend(_group_dicoms(folder, entries.dicoms))

    projections = _take_projections(folder, entries, series)
    _add_slices(found, folder, series)
    _keep_one_of_each(found, folder)
    _settle_scanner_folder(found, folder, entries, projections)
    return found


def _pair_volumes(files: Sequence[Path]) -> FoundScans:
    """One scan for each volume file, or for each header with its data."""
    found, headers, described = FoundScans(), list[Scan](), dict[Path, Path]()
    for name, format in FORMATS.items():
        for file in (file for file in files if identify_format(file.name) == name):
            if format.data is None:
                if file not in described:
                    found.scans.append(Scan(file, (file,), name))
                continue
            try:
                with explain_errors(file):
                    data = format.data(file)
                    there = data.is_file()
            except UnreadableError as error:
                # Its data must not come up again as a RAW file of unknown shape.
                raws = (f for f in files if identify_format(f.name) == "raw")
                own = (raw for raw in raws if raw.stem == file.stem)
                headers.append(Scan(file, (file, *own), name, str(error)))
                continue
            if data in described:
                found.skip([file], f"{described[data].name} describes the same volume")
                continue
            described[data] = file
            if there:
                found.scans.append(Scan(file, tuple(dict.fromkeys((file, data))), name))
            else:
                cause = f"a header without its volume. Put {data.name} beside it."
                found.scans.append(_fail_scan(file, (file,), name, cause))
    for damaged in headers:
        if any(file in described for file in damaged.files):
            found.skip([damaged.path], "a damaged header; another describes the same volume")
        else:
            found.scans[:] = [scan for scan in found.scans if scan.path not in damaged.files]
            found.scans.append(damaged)
    return found


def _group_dicoms(folder: Path, files: Sequence[Path]) -> list[Scan]:
    if not files:
        return []
    files = sorted(files, key=_natural)
    if is_multiframe(files[0]) or is_multiframe(files[-1]):
        return [Scan(file, (file,), "dicom") for file in files]
    return [Scan(folder, tuple(files), "dicom")]


def _split_stacks(images: Sequence[Path]) -> tuple[list[list[Path]], list[Path]]:
    """Series of slices, and TIFFs that are volumes. Of a long series, three files are tried."""
    series, stacks = [], []
    for files in split_series(images):
        probes = files if len(files) <= 8 else (files[0], files[len(files) // 2], files[-1])
        if files[0].suffix.lower() in TIFF_SUFFIXES and any(map(is_stack, probes)):
            stacks.extend(files)
        else:
            series.append(files)
    return series, stacks


def _find_own_reconstructions(folder: Path, entries: Entries) -> list[Path]:
    """Subfolders such as `P1/P1_Rec` or `P1/Rec`, but not `grainstone/P1_Rec`."""
    own = ("rec", "_rec", f"{folder.absolute().name.lower()}_rec")
    return [child for child in entries.folders if child.name.lower() in own]


def _find_scanner_files(folder: Path, entries: Entries) -> list[Path]:
    """The files and folders that a scanner leaves beside its projections."""
    recs = [child for child in entries.folders if child.name.lower().endswith("_rec")]
    return [*entries.acquisitions, *recs, *_find_own_reconstructions(folder, entries)]


def _take_projections(folder: Path, entries: Entries, series: list[list[Path]]) -> list[Path]:
    """Remove the projections from `series`. Scanner files or their names give them away."""
    if folder.absolute().name.lower().endswith("_rec"):
        return []
    taken = [files for files in series if not is_named_as_slices(files[0].stem)]
    if not _find_scanner_files(folder, entries):
        named = [
            files for files in series if len(files) > _FEW and is_named_as_projection(files[0])
        ]
        # The short series among them are their flat and dark fields.
        taken = [f for f in taken if named and (f in named or len(f) <= len(named[0]) / 2)]
    series[:] = [files for files in series if files not in taken]
    return [file for files in taken for file in files]


def _make_slice_scan(path: Path, files: Sequence[Path]) -> Scan:
    log = find_log(files[0])
    return Scan(path, (*files, log) if log else tuple(files), "slices")


def _add_slices(found: FoundScans, folder: Path, series: list[list[Path]]) -> None:
    if not series:
        return
    images = [file for files in series for file in files]
    longest = len(series[0])
    names = {scan.path.name.partition(".")[0] for scan in found.scans}
    if found.scans and (longest <= _FEW or all(file.stem in names for file in images)):
        names |= {file.stem for scan in found.scans if scan.path == folder for file in scan.files}
        found.skip((file for file in images if file.stem in names), "a preview")
        others = [file for file in images if file.stem not in names]
        found.skip(others, "a picture beside the scans, not a series of slices", stray=True)
    elif longest == 1:
        found.scans.append(_make_slice_scan(folder, sorted(images, key=_natural)))
    else:
        stray = [len(files) == 1 or len(files) <= min(_FEW, longest // 10) for files in series]
        kept = [files for files, out in zip(series, stray, strict=True) if not out]
        for files in series[len(kept) :]:
            found.skip(files, f"not numbered like the slices ({series[0][0].name})", stray=True)
        found.scans.extend(_make_slice_scan(folder, files) for files in kept)


def _keep_one_of_each(found: FoundScans, folder: Path) -> None:
    """Skip a reconstruction's other formats. Series that still share the folder fail it."""
    near = [scan for scan in found.scans if folder in (scan.path, scan.path.parent)]
    for repeat, used in find_duplicates(near):
        found.scans.remove(repeat)
        reason = _PROJECTION if repeat.format in ("projections", "txrm") else _DUPLICATE
        found.skip(sorted(set(repeat.files) - set(used.files)), reason)
    own = sorted((s for s in found.scans if s.path == folder), key=lambda s: -len(s.files))
    while len(own) > 1 and len(own[-1].files) <= min(_FEW, len(own[0].files) // 4):
        found.scans.remove(own[-1])
        found.skip(own.pop().files, f"not one of the slices ({own[0].files[0].name})", stray=True)
    if len(own) > 1:
        each = join_names(f"{len(s.slices)} files from {s.slices[0].name}" for s in own)
        cause = f"holds {len(own)} series ({each}). Put each in a folder of its own."
        found.scans[:] = [scan for scan in found.scans if scan.path != folder]
        found.scans.append(_fail_scan(folder, (f for s in own for f in s.files), "slices", cause))


def _settle_scanner_folder(
    found: FoundScans, folder: Path, entries: Entries, projections: Sequence[Path]
) -> None:
    """Make one plug of what a scanner left: projections, logs and the reconstruction."""
    logs = [*entries.logs, *entries.acquisitions]
    if not found.scans and (logs or projections):
        if projections:
            signs = _find_scanner_files(folder, entries)
            sign = f"{signs[0].name} beside them" if signs else "their names"
            cause = f"holds {len(projections)} projections, not slices, going by {sign}."
            format, remedy = "projections", RECONSTRUCT
        else:
            cause = f"has {logs[0].name} without its slices or volume."
            format, remedy = "slices", "Put the reconstructed scan beside it."
        found.scans.append(_fail_scan(folder, (*projections, *logs), format, f"{cause} {remedy}"))
        return

    # A Zeiss scan leaves its projections in a file, beside whatever was exported from them.
    for scan in [scan for scan in found.scans if scan.format == "txrm"]:
        others = (other for other in found.scans if other.format != "txrm")
        if scan.path.parent == folder and any(
            (other.path.name + "_").startswith((scan.path.stem + "_", scan.path.stem + "."))
            for other in others
        ):
            found.scans.remove(scan)
            projections = [*projections, scan.path]
    found.skip(projections, _PROJECTION)
    used = {file for scan in found.scans for file in scan.files[-1:]}
    found.skip((log for log in logs if log not in used), "a scanner log that is not needed")

    if len(found.scans) == 1:
        inner = found.scans[0]
        in_rec = inner.path in entries.folders and is_named_as_slices(inner.path.name)
        own = inner.path in _find_own_reconstructions(folder, entries)
        if inner.format == "slices" and (own or (in_rec and (logs or len(projections) > _FEW))):
            found.scans[0] = replace(inner, path=folder)
