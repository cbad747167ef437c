"""Which files a log goes to. None of them may replace anything but an unedited log."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from microfacies.errors import MicrofaciesError
from microfacies.logs.las import write_las
from microfacies.logs.log import Log, WellLog
from microfacies.logs.workbook import write_workbook
from microfacies.options import PathLike
from microfacies.outputs.destination import check_folder
from microfacies.outputs.file_names import make_safe_stem
from microfacies.outputs.tables import EXPORTS, SKIPPED, write_rows
from microfacies.results.overwrite_guard import is_own, write_own
from microfacies.runtime.writing import lock_folder

_FORMATS = (".las", ".csv", ".xlsx", ".png", ".pdf")
_ONE_WELL_A_FILE = (".las", ".png")
_STEM = "facies-log"
_LONGEST_NAME = 60


def write_log(log: Log, outputs: Sequence[PathLike], folder: Path) -> list[Path]:
    """Write `log` to `outputs`, of which a folder gets every format, and return the files.

    Every path is checked before the first is written.
    """
    asked = [path for output in outputs for path in _list_paths(output)]
    plan: dict[Path, list[WellLog]] = {}
    for path in asked:
        if path.suffix.lower() in _ONE_WELL_A_FILE and len(log.wells) > 1:
            for well, name in zip(log.wells, _name_files(log.wells), strict=True):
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
    with ExitStack() as locks:
        # By name, so that logs of other names may be written to the same folder meanwhile.
        for path in {path.resolve(): path for path in asked}.values():
            locks.enter_context(lock_folder(path.parent, only=path.name))
        for path, wells in plan.items():
            with write_own(folder, path, shared=True) as partial:
                _write_format(log, wells, path.suffix.lower(), partial)
    return list(plan)


def _write_format(log: Log, wells: list[WellLog], suffix: str, path: Path) -> None:
    if suffix == ".las":
        write_las(log, wells[0], path)
    elif suffix == ".csv":
        write_rows(log.rows, path, first=())
    elif suffix == ".xlsx":
        write_workbook(log, path)
    else:
        from microfacies.logs.plot import write_plot

        write_plot(log, wells, suffix, path)


def _list_paths(output: PathLike) -> list[Path]:
    path = Path(output)
    if os.path.isdir(path) or not path.suffix or os.fspath(output).endswith(("/", os.sep)):  # noqa: PTH112 - never raises
        return [path / f"{_STEM}{suffix}" for suffix in _FORMATS]
    if path.suffix.lower() not in _FORMATS:
        raise MicrofaciesError(
            f"A log cannot be written as {path.suffix}. End -o with {', '.join(_FORMATS)}, "
            "or with / for a folder of them all."
        )
    return [path]


def _name_files(wells: Sequence[WellLog]) -> list[str]:
    """Names that differ on every file system: 15/9-1 and 15_9-1 are two wells."""
    plain = [make_safe_stem(str(well.name), _LONGEST_NAME) for well in wells]
    uses = Counter(name.casefold() for name in plain)
    return [
        name if name and uses[name.casefold()] == 1 else f"{name}.{_hash_name(str(well.name))}"
        for name, well in zip(plain, wells, strict=True)
    ]


def _hash_name(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]


def _check(path: Path, log: Log, folder: Path) -> None:
    if path.parent.is_file():
        raise MicrofaciesError(
            f"{path.parent} is a file. Give -o a folder, or a name like log.las."
        )
    # Results lie among the data only where one file there was given, which is then the data.
    data, home = log.run.data, folder.resolve()
    is_home = data and home.is_relative_to(Path(data).resolve()) and home in path.resolve().parents
    check_folder(path.parent, None if is_home else data)
    sheet = log.run.settings.get("labels")
    if sheet and path.resolve() == Path(sheet).resolve():
        raise MicrofaciesError(f"{path} is the label sheet. Give -o another name.")
    if path.parent.resolve() == folder.resolve() and path.name.lower() in (*EXPORTS, SKIPPED):
        raise MicrofaciesError(f"{path} is one of the results' own files. Give -o another name.")
    is_empty = path.is_file() and not path.stat().st_size
    if path.exists() and not (is_empty or is_own(folder, path, shared=True)):
        raise MicrofaciesError(
            f"{path} exists, and is not a log as microfacies wrote it: it is yours, or has been "
            "edited. Give -o another name, or move that file away."
        )
