"""Which files in a results folder are ours to replace. A user's own may have the same names."""

import struct
import zlib
from contextlib import suppress
from itertools import count
from pathlib import Path

from microfacies.errors import MicrofaciesError
from microfacies.runtime.atomic import sweep
from microfacies.runtime.workstore import digest

REPORT, MAPS = "report.html", "maps"
#: Every report starts with this.
OPENING = '<!DOCTYPE html><html lang="en"><head><meta name="generator" content="microfacies">'
#: A PNG's last chunk, and our seal before it.
_END, _SEAL = 12, 56


def report_path(folder: Path) -> Path:
    """report.html, unless the user has a file of that name."""
    paths = (folder / (f"report-{n}.html" if n > 1 else REPORT) for n in count(1))
    return next(path for path in paths if is_free(path) or _is_report(path))


def remove_report(folder: Path) -> None:
    path = report_path(folder)
    remove(path)
    sweep(path)


def remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise MicrofaciesError(
            f"Cannot remove {path}, which is out of date: {error.strerror}. Close any program that "
            "has it open, and run the command again."
        ) from error


def is_free(path: Path) -> bool:
    return not (path.is_symlink() or path.exists())


def takes_maps(folder: Path, data: str | None) -> bool:
    """False where `maps` is a file, or is the data folder."""
    maps = folder / MAPS
    is_data = data is not None and maps.resolve() == Path(data).resolve()
    return (is_free(maps) or maps.is_dir()) and not is_data


def sealed(png: bytes, name: str) -> bytes:
    """With a comment that holds only for these pixels under this name.

    So a map that the user has renamed or drawn on is theirs.
    """
    chunk = b"tEXtmicrofacies\0" + digest(name, png).encode()
    seal = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return png[:-_END] + seal + png[-_END:]


def is_map(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                file.seek(-_END - _SEAL, 2)
                if b"microfacies" not in file.read():
                    return False
            content = path.read_bytes()
            return content == sealed(content[: -_END - _SEAL] + content[-_END:], path.name)
    return False


def _is_report(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(OPENING)) == OPENING.encode()
    return False
