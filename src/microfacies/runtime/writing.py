"""Write safely: each file whole or not at all, and each folder by one command at a time."""

import glob
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from microfacies.errors import MicrofaciesError

#: A command that is just ending may remove the empty folder from under a try.
_TRIES = 5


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


@contextmanager
def lock_folder(folder: Path | None, only: str = "") -> Iterator[None]:
    """Hold `folder`, or `only` one file in it, and refuse at once if another command does.

    The lock is the operating system's, so it ends with its process, however that ends. Where there
    can be none, as on a share without locks, the command goes on. If the folder is read-only or
    full, its writers say so.
    """
    if folder is None:
        yield
        return
    from filelock import FileLock, Timeout

    path = folder / f"{only and '.'}{only}.microfacies-lock"
    made = [each for each in path.parents if not os.path.exists(each)]  # noqa: PTH110 - never raises
    # Any user of a shared folder must be able to open it. A soft lock could outlast a kill.
    lock = FileLock(path, timeout=0, mode=0o666, fallback_to_soft=False)
    for _ in range(_TRIES):
        try:
            lock.acquire()
            break
        except Timeout as error:
            raise MicrofaciesError(
                f"Another microfacies command is writing to {folder / only}. Wait for it to end, "
                "or write somewhere else."
            ) from error
        except OSError:
            continue
    try:
        yield
    finally:
        # While it is held, so that it is never another command's. On Windows filelock does it.
        with suppress(OSError):
            path.unlink()
        lock.release()
        with suppress(OSError):  # A command that wrote nothing leaves no empty folder.
            for each in made:
                each.rmdir()
