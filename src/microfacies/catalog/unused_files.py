"""What to tell the user of each file that no specimen uses."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from microfacies.catalog.specimen import Specimen
from microfacies.errors import join_names
from microfacies.readers.ct.detection import is_preview
from microfacies.readers.ct.dicom import is_dicom
from microfacies.readers.ct.formats import identify_format
from microfacies.readers.images import IMAGE_SUFFIXES, is_litter

_REMEDIES = {
    f".{suffix}": remedy
    for remedy, suffixes in {
        "Export it as TIFF from the microscope's software, or with Fiji.": (
            "nd2 lif lof xlef lei lsm zvi oib oif oir vsi ims dm3 dm4 ics stk ipl ktl"
        ),
        "Export it as OME-TIFF from the scanner's software, or with QuPath.": (
            "ndpi ndpis vms vmu mrxs scn bif qptiff isyntax i2syntax svslide afi kfb sdpc zif szi"
        ),
        "Develop it to TIFF or JPEG with the camera's software.": (
            "dng cr2 cr3 crw nef nrw arw sr2 srf orf rw2 raf pef srw x3f 3fr iiq mrw kdc dcr rwl"
        ),
        "Save it as TIFF or PNG.": (
            "gif avif jxl jxr wdp psd psb xcf tga pcx dib ppm pgm pbm pnm pam exr sgi ras pct pict "
            "jif j2c jpc jls mpo apng ecw sid fits emf wmf"
        ),
        "Export the slices as 16-bit TIFF.": "rek isq aim mrc vff vox img mnc gipl vtk vti",
    }.items()
    for suffix in suffixes.split()
}
#: How JPEG, PNG, TIFF, GIF, WebP, JPEG 2000, HEIC, AVIF and CZI files start.
_PICTURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|II[*+]\0|MM\0[*+]|GIF8[79]a|RIFF....WEBP|\0\0\0\x0cjP  "
    rb"|....ftyp(hei|mif1|avif)|ZISRAW",
    re.DOTALL,
)
#: Logs, sheets and other writing, of which nobody expects an answer.
_WRITING = re.compile(
    r".*\.(txt|log|md|rtf|docx?|csv|tsv|xls[xm]?|ods|las|json|xml|ya?ml|ini|cfg|html?|xmp|py|model"
    r"|pca|xtekct|thm|ovr)|readme|licen[cs]e|dicomdir",
    re.IGNORECASE,
)
WRONG_KIND = (
    "looks like a micro-CT scan, among photomicrographs. Move it out of this folder or, to read "
    "the scans instead, give --kind ct."
)
#: More files of one folder than this, among scans, are taken for the slices of one.
_FEW = 3


def explain_unread(path: Path, among_scans: bool) -> str | None:
    """The cause and the remedy, if the file that was passed over is a picture or a scan."""
    suffix = path.suffix.lower()
    if is_incidental(path.name) or is_preview(path) or suffix in IMAGE_SUFFIXES:
        return None
    if is_unread_format(path):
        return f"{suffix} files are not read. {_REMEDIES[suffix]}"
    if not path.exists():
        return "a link to nothing. Connect its drive, or delete the link."
    if not path.is_file():
        return None
    if identify_format(path.name) or is_dicom(path):
        return None if among_scans else WRONG_KIND
    try:
        with path.open("rb") as file:
            is_picture = _PICTURE.match(file.read(16))
    except OSError as error:
        return f"cannot be opened ({error.strerror}). Check its permissions."
    if is_picture:
        return "a picture, with no suffix that is read. Give it its own, or save it as TIFF."
    return None


def is_unread_format(path: Path) -> bool:
    """Whether the suffix is that of a kind of picture or scan that is not read."""
    return path.suffix.lower() in _REMEDIES


def is_incidental(name: str) -> bool:
    """Whether a file's name shows that it is a log, a sheet or the system's litter."""
    return is_litter(name) or bool(_WRITING.fullmatch(name))


def fail_unread(unread: Mapping[str, str], among_scans: bool) -> list[Specimen]:
    """A failed specimen for each file. The slices of one scan go under the name of the first."""
    alike: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for name, problem in unread.items():
        alike[name.rpartition("/")[0], problem].append(name)
    joined = {}
    for (_, problem), names in alike.items():
        slices = [
            n for n in names if not identify_format(n) and (among_scans or problem == WRONG_KIND)
        ]
        if len(slices) > _FEW:
            last = PurePosixPath(slices[-1]).name
            joined[slices[0]] = f"{problem} This holds for {len(slices)} files, up to {last}."
            names = [name for name in names if identify_format(name)]
        joined |= dict.fromkeys(names, problem)
    return [Specimen(name, (), problem=problem) for name, problem in joined.items()]


def describe_skipped(skipped: Iterable[tuple[str, str]]) -> list[str]:
    """A note on the files that are no failures, but that the user might expect to be read."""
    names = group_by_reason(p for p in skipped if not is_incidental(p[0].rpartition("/")[2]))
    cases = [f"{join_names(each, 3)} ({reason})" for reason, each in names.items()]
    return [f"Not used: {join_names(cases)}."] if cases else []


def group_by_reason(files: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """The names in (name, reason) pairs, by their reason."""
    names = defaultdict(list)
    for name, reason in files:
        names[reason].append(name)
    return names
