"""Which files a log goes to. None of them may replace anything but an earlier log."""

import hashlib
import os
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from microfacies.errors import MicrofaciesError
from microfacies.outputs.destination import check_folder
from microfacies.outputs.las import write_las
from microfacies.outputs.log_workbook import write_workbook
from microfacies.outputs.tables import EXPORTS, SKIPPED, write_csv
from microfacies.results.log import Log, WellLog

#: Each format, with what marks a file of it as one that `export` wrote.
_MARKS = {
    ".las": rb"\nPROG *\. +microfacies ",
    ".csv": rb"\Awell,top,base,depth,depth_unit,",
    ".xlsx": rb">microfacies</dc:creator>",
    ".png": rb"Software\x00microfacies log",
    ".pdf": rb"/Creator \(microfacies log\)",
}
_ONE_WELL_A_FILE = (".las", ".png")
_STEM = "facies-log"
_MARK_WITHIN_BYTES = 1 << 18
Plan = dict[Path, list[WellLog]]


def planned(log: Log, outputs: Sequence[str | os.PathLike[str]], folder: Path) -> Plan:
    """The wells that go in each file. A folder among `outputs` gets every format."""
    plan: Plan = {}
    for path in (path for output in outputs for path in _paths(output)):
        if path.suffix.lower() in _ONE_WELL_A_FILE and len(log.wells) > 1:
            for well, name in zip(log.wells, _file_names(log.wells), strict=True):
                plan[path.with_stem(f"{path.stem}_{name}")] = [well]
        else:
            plan[path] = log.wells
    for path in plan:
        try:
            _check(path, log, folder)
        except OSError as error:
            raise MicrofaciesError(
                f"Cannot write {path}: {error.strerror}. Give -o another name."
            ) from error
    return plan


def write_log(log: Log, plan: Plan) -> None:
    for path, wells in plan.items():
        match path.suffix.lower():
            case ".las":
                write_las(log, wells[0], path)
            case ".csv":
                write_csv(log.rows, path, first=())
            case ".xlsx":
                write_workbook(log, path)
            case _:
                from microfacies.outputs.log_plot import write_plot

                write_plot(log, wells, path)


def _paths(output: str | os.PathLike[str]) -> list[Path]:
    path = Path(output)
    if os.path.isdir(path) or not path.suffix or os.fspath(output).endswith(("/", os.sep)):  # noqa: PTH112 - never raises
        return [path / f"{_STEM}{suffix}" for suffix in _MARKS]
    if path.suffix.lower() not in _MARKS:
        raise MicrofaciesError(
            f"A log cannot be written as {path.suffix}. End -o with {', '.join(_MARKS)}, "
            "or with / for a folder of them all."
        )
    return [path]


def _file_names(wells: Sequence[WellLog]) -> list[str]:
    """Names that differ on every file system: 15/9-1 and 15_9-1 are two wells."""
    plain = [
        re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFKC", str(well.name)))[:40].strip("_")
        for well in wells
    ]
    uses = Counter(name.casefold() for name in plain)
    return [
        name if name and uses[name.casefold()] == 1 else f"{name}.{_digest(str(well.name))}"
        for name, well in zip(plain, wells, strict=True)
    ]


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]


def _check(path: Path, log: Log, folder: Path) -> None:
    if path.parent.is_file():
        raise MicrofaciesError(
            f"{path.parent} is a file. Give -o a folder, or a name like log.las."
        )
    check_folder(path.parent, log.run.get("data"), None, (), ())
    sheet = (log.run.get("settings") or {}).get("labels")
    if sheet and path.resolve() == Path(sheet).resolve():
        raise MicrofaciesError(f"{path} is the label sheet. Give -o another name.")
    if path.parent.resolve() == folder.resolve() and path.name.lower() in (*EXPORTS, SKIPPED):
        raise MicrofaciesError(f"{path} is one of the results' own files. Give -o another name.")
    if path.exists() and not _may_be_replaced(path):
        raise MicrofaciesError(
            f"{path} exists, and is not a log as microfacies wrote it. Give -o another name, "
            "or move that file away."
        )


def _may_be_replaced(path: Path) -> bool:
    if not path.is_file():
        return False
    size, suffix = path.stat().st_size, path.suffix.lower()
    with path.open("rb") as file:
        content = file.read(_MARK_WITHIN_BYTES)
        if suffix == ".pdf":
            file.seek(max(size - _MARK_WITHIN_BYTES, 0))
            content = file.read()
    if suffix == ".xlsx" and size:
        try:
            with zipfile.ZipFile(path) as archive, archive.open("docProps/core.xml") as part:
                content = part.read(_MARK_WITHIN_BYTES)
        except (zipfile.BadZipFile, KeyError):
            return False
        if re.search(rb"lastModifiedBy>[^<]", content):  # Someone has worked in it since.
            return False
    return not size or re.search(_MARKS[suffix], content) is not None
