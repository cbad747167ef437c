"""From a tree of files to its scans, by names and small headers only."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from natsort import natsort_keygen, ns

from microfacies.errors import UnreadableError, listed
from microfacies.readers.ct.bruker import log_of, named_as_slices
from microfacies.readers.ct.dicom import is_multiframe
from microfacies.readers.ct.formats import FORMATS, format_of
from microfacies.readers.ct.listing import Listing, list_folder
from microfacies.readers.ct.netcdf import is_block
from microfacies.readers.ct.scan import Found, Scan
from microfacies.readers.ct.series import split_series
from microfacies.readers.ct.stack import blaming, unreadable
from microfacies.readers.ct.tiff import TIFF_SUFFIXES, is_stack

_natural = natsort_keygen(alg=ns.PATH | ns.IGNORECASE)
#: So few images beside volumes or plug folders are pictures of them, not a scan.
_FEW = 3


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

    projections = _take_projections(folder, listing, series)
    _add_slices(found, folder, series)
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


def _take_projections(folder: Path, listing: Listing, series: list[list[Path]]) -> list[Path]:
    """Remove the projections from `series`. They look like slices, but their company tells."""
    beside_rec = any(child.name.lower().endswith("_rec") for child in listing.folders)
    scanner = listing.acquisitions or beside_rec or _own_reconstructions(folder, listing)
    if not scanner or folder.absolute().name.lower().endswith("_rec"):
        return []
    projections = [files for files in series if not named_as_slices(files[0].stem)]
    series[:] = [files for files in series if named_as_slices(files[0].stem)]
    return [file for files in projections for file in files]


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
        _skip(found, images, "a picture beside the scans, not a series of slices")
    elif longest == 1:
        found.scans.append(_slices(folder, sorted(images, key=_natural)))
    else:
        stray = [len(files) == 1 or len(files) <= min(_FEW, longest // 10) for files in series]
        kept = [files for files, out in zip(series, stray, strict=True) if not out]
        for files in series[len(kept) :]:
            _skip(found, files, f"not numbered like the slices ({series[0][0].name})")
        if len(kept) == 1:
            found.scans.append(_slices(folder, kept[0]))
        else:
            each = listed(f"{len(files)} files from {files[0].name}" for files in kept)
            cause = f"holds {len(kept)} series ({each}). Put each in a folder of its own."
            found.scans.append(
                _failed(folder, (file for files in kept for file in files), "slices", cause)
            )


def _settle_scanner_folder(
    found: Found, folder: Path, listing: Listing, projections: Sequence[Path]
) -> None:
    """Make one plug of what a scanner left: projections, logs and the reconstruction."""
    logs = [*listing.logs, *listing.acquisitions]
    if not found.scans and (logs or projections):
        if projections:
            cause = (
                f"holds {len(projections)} projections, not slices, going by "
                f"{(listing.acquisitions or listing.folders)[0].name} beside them. "
                "Reconstruct the scan and give its slices or volume."
            )
        else:
            cause = (
                f"has {logs[0].name} without its slices or volume. "
                "Put the reconstructed scan beside it."
            )
        found.scans.append(_failed(folder, (*projections, *logs), "slices", cause))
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
    _skip(found, projections, "a projection; the reconstruction is used")
    used = {file for scan in found.scans for file in scan.files[-1:]}
    _skip(found, (log for log in logs if log not in used), "a scanner log that is not needed")

    if len(found.scans) == 1:
        inner = found.scans[0]
        in_rec = inner.path in listing.folders and named_as_slices(inner.path.name)
        own = inner.path in _own_reconstructions(folder, listing)
        if inner.format == "slices" and (own or (in_rec and (logs or len(projections) > _FEW))):
            found.scans[0] = replace(inner, path=folder)
