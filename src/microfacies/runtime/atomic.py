"""Write a file whole or not at all."""

import glob
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from microfacies.errors import MicrofaciesError


def remove_partials(path: Path) -> None:
    """Remove what killed runs left of their tries at `path`."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.partial"):
        with suppress(OSError):
            partial.unlink()


def remove(path: Path) -> None:
    """Delete an output that is out of date, if it is there."""
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise MicrofaciesError(
            f"Cannot remove {path}, which is out of date: {error.strerror}. Close any program that "
            "has it open, and run the command again."
        ) from error


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` once the block has ended well."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("r+b") as written:
                os.fsync(written.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise MicrofaciesError(
            f"Cannot write {path}: {error.strerror or error}. Close any program that has it open, "
            "free some space, or write somewhere else."
        ) from error
