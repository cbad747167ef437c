"""Which files a log goes to. None of them may replace anything but an unedited log."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from microfacies.errors import MicrofaciesError
from microfacies.logs.las import write_las
from microfacies.logs.log import Log, WellLog
from microfacies.logs.workbook import write_workbook
from microfacies.outputs.destination import check_folder
from microfacies.outputs.file_names import make_safe_stem
from microfacies.outputs.tables import EXPORTS, SKIPPED, write_rows
from microfacies.results.overwrite_guard import is_own, write_own
from microfacies.runtime.lock import lock_folder

_FORMATS = (".las", ".csv", ".xlsx", ".png", ".pdf")
_ONE_WELL_A_FILE = (".las", ".png")
_STEM = "facies-log"
_LONGEST_NAME = 60
Plan = dict[Path, list[WellLog]]


def plan_files(log: Log, outputs: Sequence[str | os.PathLike[str]], folder: Path) -> Plan:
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


@contextmanager
def lock_logs(outputs: Sequence[str | os.PathLike[str]]) -> Iterator[None]:
    """By name, so that logs of other names may be written to the same folder meanwhile."""
    paths = {path.resolve(): path for output in outputs for path in _paths(output)}
    with ExitStack() as stack:
        for path in paths.values():
            stack.enter_context(lock_folder(path.parent, only=path.name))
        yield


def write_log(log: Log, plan: Plan, folder: Path) -> None:
    for path, wells in plan.items():
        with write_own(folder, path, shared=True) as partial:
            match suffix := path.suffix.lower():
                case ".las":
                    write_las(log, wells[0], partial)
                case ".csv":
                    write_rows(log.rows, partial, first=())
                case ".xlsx":
                    write_workbook(log, partial)
                case _:
                    from microfacies.logs.plot import write_plot

                    write_plot(log, wells, suffix, partial)


def _paths(output: str | os.PathLike[str]) -> list[Path]:
    path = Path(output)
    if os.path.isdir(path) or not path.suffix or os.fspath(output).endswith(("/", os.sep)):  # noqa: PTH112 - never raises
        return [path / f"{_STEM}{suffix}" for suffix in _FORMATS]
    if path.suffix.lower() not in _FORMATS:
        raise MicrofaciesError(
            f"A log cannot be written as {path.suffix}. End -o with {', '.join(_FORMATS)}, "
            "or with / for a folder of them all."
        )
    return [path]


def _file_names(wells: Sequence[WellLog]) -> list[str]:
    """Names that differ on every file system: 15/9-1 and 15_9-1 are two wells."""
    plain = [make_safe_stem(str(well.name), _LONGEST_NAME) for well in wells]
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
    # Results lie among the data only where one file there was given, which is then the data.
    data, home = log.run.get("data"), folder.resolve()
    is_home = data and home.is_relative_to(Path(data).resolve()) and home in path.resolve().parents
    check_folder(path.parent, None if is_home else data, None, (), ())
    sheet = (log.run.get("settings") or {}).get("labels")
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
