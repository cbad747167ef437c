"""From a tree of files to its scans, by names and small headers where those tell."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from natsort import natsort_keygen, ns

from microfacies.errors import UnreadableError, join_names
from microfacies.readers.ct.bruker import log_of, named_as_slices
from microfacies.readers.ct.dicom import is_multiframe
from microfacies.readers.ct.formats import FORMATS, format_of
from microfacies.readers.ct.listing import Listing, list_folder
from microfacies.readers.ct.netcdf import is_block
from microfacies.readers.ct.projections import RECONSTRUCT, named_as_projection
from microfacies.readers.ct.scan import Found, Scan
from microfacies.readers.ct.series import split_series
from microfacies.readers.ct.stack import blaming, unreadable
from microfacies.readers.ct.tiff import TIFF_SUFFIXES, is_stack
from microfacies.readers.ct.twins import find_twins

_natural = natsort_keygen(alg=ns.PATH | ns.IGNORECASE)
#: So few images beside volumes or plug folders are pictures of them, not a scan.
_FEW = 3
_PROJECTION = "a projection; the reconstruction is used"
_TWIN = "the same reconstruction is used in another format"


def find_scans(path: Path) -> Found:
    """The scans in a file or a folder tree, and the files left out, in natural order.

    A bad plug never raises here. It becomes a scan that fails when it is opened.
    """
    found = _in_folder(path, frozenset()) if path.is_dir() else _in_file(path)
    found.scans.sort(key=lambda scan: _natural(scan.path))
    found.skipped.sort(key=lambda pair: _natural(pair[0]))
    return found


def _failed(path: Path, files: Iterable[Path], format: str, cause_and_remedy: str) -> Scan:
    return Scan(path, tuple(files), format, str(unreadable(path, cause_and_remedy)))


def _skip(found: Found, files: Iterable[Path], reason: str) -> None:
    found.skipped.extend((file, reason) for file in files)


def _stray(found: Found, files: Sequence[Path], reason: str) -> None:
    _skip(found, files, reason)
    found.strays.extend(files)


def _in_file(file: Path) -> Found:
    if not file.is_file():
        return Found([_failed(file, (), "unknown", "no such file or folder. Check the path.")])
    listing = Listing()
    listing.add_file(file)
    if listing.images or listing.previews:
        stack = file.suffix.lower() in TIFF_SUFFIXES and is_stack(file)
        return Found([Scan(file, (file,), "tiff") if stack else _slices(file, [file])])
    if listing.dicoms:
        return Found([Scan(file, (file,), "dicom")])
    if listing.logs or listing.acquisitions:
        cause = "describes a scan but holds no voxels. Give the folder of slices, or the volume."
        return Found([_failed(file, (file,), "log", cause)])
    if format_of(file.name) in ("raw", None):
        # Its header may lie beside it, under any name.
        with suppress(OSError):
            for scan in _volumes(list_folder(file.parent).volumes).scans:
                if file in scan.files:
                    return Found([scan])
    return Found(_volumes(listing.volumes).scans, listing.skipped)


def _in_folder(folder: Path, above: frozenset[Path]) -> Found:
    real = folder.resolve()
    if real in above:
        return Found(skipped=[(folder, "a link to a folder that contains it")])
    try:
        listing = list_folder(folder)
    except OSError as error:
        cause = f"cannot be listed ({error.strerror}). Check its permissions."
        return Found([_failed(folder, (), "unknown", cause)])
    found = Found(skipped=listing.skipped)
    _skip(found, listing.previews, "a preview")
    series, stacks = _split_stacks(listing.images)
    blocks = sorted(filter(is_block, listing.volumes), key=_natural)
    parts = [
        *(_in_folder(child, above | {real}) for child in listing.folders),
        _volumes([file for file in listing.volumes if not is_block(file)]),
        Found([Scan(file, (file,), "tiff") for file in stacks]),
        Found([Scan(folder, tuple(blocks), "netcdf")] if blocks else []),
        Found(_dicoms(folder, listing.dicoms)),
    ]
    for part in parts:
        found.scans.extend(part.scans)
        found.skipped.extend(part.skipped)
        found.strays.extend(part.strays)

    projections = _take_projections(folder, listing, series)
    _add_slices(found, folder, series)
    _keep_one_of_each(found, folder)
    _settle_scanner_folder(found, folder, listing, projections)
    return found


def _volumes(files: Sequence[Path]) -> Found:
    """One scan for each volume file, or for each header with its data."""
    found, headers, described = Found(), list[Scan](), dict[Path, Path]()
    for name, format in FORMATS.items():
        for file in (file for file in files if format_of(file.name) == name):
            if format.data is None:
                if file not in described:
                    found.scans.append(Scan(file, (file,), name))
                continue
            try:
                with blaming(file):
                    data = format.data(file)
                    there = data.is_file()
            except UnreadableError as error:
                # Its data must not come up again as a RAW file of unknown shape.
                twins = [f for f in files if f.stem == file.stem and format_of(f.name) == "raw"]
                headers.append(Scan(file, (file, *twins), name, str(error)))
                continue
            if data in described:
                _skip(found, [file], f"{described[data].name} describes the same volume")
                continue
            described[data] = file
            if there:
                found.scans.append(Scan(file, tuple(dict.fromkeys((file, data))), name))
            else:
                cause = f"a header without its volume. Put {data.name} beside it."
                found.scans.append(_failed(file, (file,), name, cause))
    for damaged in headers:
        if any(twin in described for twin in damaged.files):
            _skip(found, [damaged.path], "a damaged header; another describes the same volume")
        else:
            found.scans[:] = [scan for scan in found.scans if scan.path not in damaged.files]
            found.scans.append(damaged)
    return found


def _dicoms(folder: Path, files: Sequence[Path]) -> list[Scan]:
    if not files:
        return []
    files = sorted(files, key=_natural)
    if is_multiframe(files[0]) or is_multiframe(files[-1]):
        return [Scan(file, (file,), "dicom") for file in files]
    return [Scan(folder, tuple(files), "dicom")]


def _split_stacks(images: Sequence[Path]) -> tuple[list[list[Path]], list[Path]]:
    """Series of slices, and TIFFs that are volumes. The ends of a long series speak for it."""
    series, stacks = [], []
    for files in split_series(images):
        probes = files if len(files) <= 8 else (files[0], files[len(files) // 2], files[-1])
        if files[0].suffix.lower() in TIFF_SUFFIXES and any(map(is_stack, probes)):
            stacks.extend(files)
        else:
            series.append(files)
    return series, stacks


def _own_reconstructions(folder: Path, listing: Listing) -> list[Path]:
    """Subfolders such as `P1/P1_Rec` or `P1/Rec`, but not `grainstone/P1_Rec`."""
    own = ("rec", "_rec", f"{folder.absolute().name.lower()}_rec")
    return [child for child in listing.folders if child.name.lower() in own]


def _witnesses(folder: Path, listing: Listing) -> list[Path]:
    """The files and folders that a scanner leaves beside its projections."""
    recs = [child for child in listing.folders if child.name.lower().endswith("_rec")]
    return [*listing.acquisitions, *recs, *_own_reconstructions(folder, listing)]


def _take_projections(folder: Path, listing: Listing, series: list[list[Path]]) -> list[Path]:
    """Remove the projections from `series`. Their company or their names tell them from slices."""
    if folder.absolute().name.lower().endswith("_rec"):
        return []
    taken = [files for files in series if not named_as_slices(files[0].stem)]
    if not _witnesses(folder, listing):
        named = [files for files in series if len(files) > _FEW and named_as_projection(files[0])]
        # The short series among them are their flat and dark fields.
        taken = [f for f in taken if named and (f in named or len(f) <= len(named[0]) / 2)]
    series[:] = [files for files in series if files not in taken]
    return [file for files in taken for file in files]


def _slices(path: Path, files: Sequence[Path]) -> Scan:
    log = log_of(files[0])
    return Scan(path, (*files, log) if log else tuple(files), "slices")


def _add_slices(found: Found, folder: Path, series: list[list[Path]]) -> None:
    if not series:
        return
    images = [file for files in series for file in files]
    longest = len(series[0])
    names = {scan.path.name.partition(".")[0] for scan in found.scans}
    if found.scans and (longest <= _FEW or all(file.stem in names for file in images)):
        names |= {file.stem for scan in found.scans if scan.path == folder for file in scan.files}
        _skip(found, (file for file in images if file.stem in names), "a preview")
        others = [file for file in images if file.stem not in names]
        _stray(found, others, "a picture beside the scans, not a series of slices")
    elif longest == 1:
        found.scans.append(_slices(folder, sorted(images, key=_natural)))
    else:
        stray = [len(files) == 1 or len(files) <= min(_FEW, longest // 10) for files in series]
        kept = [files for files, out in zip(series, stray, strict=True) if not out]
        for files in series[len(kept) :]:
            _stray(found, files, f"not numbered like the slices ({series[0][0].name})")
        found.scans.extend(_slices(folder, files) for files in kept)


def _keep_one_of_each(found: Found, folder: Path) -> None:
    """Skip a reconstruction's other formats. Series that still share the folder fail it."""
    near = [scan for scan in found.scans if folder in (scan.path, scan.path.parent)]
    for twin, used in find_twins(near):
        found.scans.remove(twin)
        reason = _PROJECTION if twin.format in ("projections", "txrm") else _TWIN
        _skip(found, sorted(set(twin.files) - set(used.files)), reason)
    own = sorted((s for s in found.scans if s.path == folder), key=lambda s: -len(s.files))
    while len(own) > 1 and len(own[-1].files) <= min(_FEW, len(own[0].files) // 4):
        found.scans.remove(own[-1])
        _stray(found, own.pop().files, f"not one of the slices ({own[0].files[0].name})")
    if len(own) > 1:
        series = [[file for file in s.files if file.suffix.lower() != ".log"] for s in own]
        each = join_names(f"{len(files)} files from {files[0].name}" for files in series)
        cause = f"holds {len(own)} series ({each}). Put each in a folder of its own."
        found.scans[:] = [scan for scan in found.scans if scan.path != folder]
        found.scans.append(_failed(folder, (f for s in own for f in s.files), "slices", cause))


def _settle_scanner_folder(
    found: Found, folder: Path, listing: Listing, projections: Sequence[Path]
) -> None:
    """Make one plug of what a scanner left: projections, logs and the reconstruction."""
    logs = [*listing.logs, *listing.acquisitions]
    if not found.scans and (logs or projections):
        if projections:
            witnesses = _witnesses(folder, listing)
            sign = f"{witnesses[0].name} beside them" if witnesses else "their names"
            cause = (
                f"holds {len(projections)} projections, not slices, going by {sign}. {RECONSTRUCT}"
            )
        else:
            cause = (
                f"has {logs[0].name} without its slices or volume. "
                "Put the reconstructed scan beside it."
            )
        format = "projections" if projections else "slices"
        found.scans.append(_failed(folder, (*projections, *logs), format, cause))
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
    _skip(found, projections, _PROJECTION)
    used = {file for scan in found.scans for file in scan.files[-1:]}
    _skip(found, (log for log in logs if log not in used), "a scanner log that is not needed")

    if len(found.scans) == 1:
        inner = found.scans[0]
        in_rec = inner.path in listing.folders and named_as_slices(inner.path.name)
        own = inner.path in _own_reconstructions(folder, listing)
        if inner.format == "slices" and (own or (in_rec and (logs or len(projections) > _FEW))):
            found.scans[0] = replace(inner, path=folder)
