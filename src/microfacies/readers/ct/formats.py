"""The table of formats. A new one is a module with an `open_` function, and a line here."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from microfacies.errors import UnreadableError
from microfacies.readers.ct import text_headers
from microfacies.readers.ct.binary_headers import open_nifti, open_npy
from microfacies.readers.ct.dicom import open_dicom
from microfacies.readers.ct.flat import open_raw
from microfacies.readers.ct.hdf5 import open_hdf5, open_netcdf
from microfacies.readers.ct.scan import NO_HINTS, Hints, Scan
from microfacies.readers.ct.slices import open_slices
from microfacies.readers.ct.tiff import open_tiff
from microfacies.readers.ct.volume import Volume
from microfacies.readers.errors import blame_file, explain_errors


@dataclass(frozen=True)
class Format:
    """How to know a format, and how to open it."""

    #: Empty where the name does not tell: a .tif may be a slice or a stack.
    suffixes: tuple[str, ...]
    #: The opener or, for a format that is not read, what to do instead.
    open: Callable[[Scan, Hints], Volume] | str
    #: For a header, the file that holds its voxels.
    data: Callable[[Path], Path] | None = None


_EXPORT = "Export the slices as 16-bit TIFF."

#: Where two headers describe one data file, the earlier format is used.
FORMATS = {
    "slices": Format((), open_slices),
    "tiff": Format((), open_tiff),
    "dicom": Format((), open_dicom),
    "pcr": Format((".pcr",), text_headers.open_pcr, text_headers.find_vol),
    "vgi": Format((".vgi",), text_headers.open_vgi, text_headers.find_vol),
    "nrrd": Format((".nrrd", ".nhdr"), text_headers.open_nrrd, text_headers.find_nrrd_data),
    "metaimage": Format(
        (".mha", ".mhd"), text_headers.open_metaimage, text_headers.find_metaimage_data
    ),
    "nifti": Format((".nii", ".nii.gz"), open_nifti),
    "netcdf": Format((".nc", ".nc4"), open_netcdf),
    "hdf5": Format((".h5", ".hdf5", ".hdf"), open_hdf5),
    "npy": Format((".npy",), open_npy),
    "raw": Format((".raw", ".vol"), open_raw),
    "avizo": Format((".am",), f"Avizo / Amira files are not read. {_EXPORT}"),
    "txm": Format((".txm",), f"Zeiss .txm files are not read. {_EXPORT}"),
    "txrm": Format(
        (".txrm",), f"holds Zeiss projections, not slices. Reconstruct the scan. {_EXPORT}"
    ),
}


def identify_format(name: str) -> str | None:
    """The format that a file's name announces."""
    return next((key for key, f in FORMATS.items() if name.lower().endswith(f.suffixes)), None)


def open_scan(scan: Scan, hints: Hints = NO_HINTS) -> Volume:
    """Open `scan` without loading it. Whatever is wrong with it raises `UnreadableError`."""
    if scan.problem:
        raise UnreadableError(scan.problem)
    opener = FORMATS[scan.format].open
    if isinstance(opener, str):
        raise blame_file(scan.path, opener)
    with explain_errors(scan.path):
        return opener(scan, hints)
