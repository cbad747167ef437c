"""Keep two commands from writing to one place at once."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from microfacies.errors import MicrofaciesError

#: A command that is just ending may remove the empty folder from under a try.
_TRIES = 5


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
