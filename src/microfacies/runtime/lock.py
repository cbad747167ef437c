"""Keep two commands from writing to one place at once."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from microfacies.errors import MicrofaciesError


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
    with ExitStack() as stack:
        try:
            for made in reversed([each for each in path.parents if not each.exists()]):
                stack.callback(_remove_if_empty, made)
            # Any user of a shared folder must be able to open it. A soft lock could outlast a kill.
            stack.enter_context(FileLock(path, timeout=0, mode=0o666, fallback_to_soft=False))
        except Timeout as error:
            raise MicrofaciesError(
                f"Another microfacies command is writing to {folder / only}. Wait for it to end, "
                "or write somewhere else."
            ) from error
        except OSError:
            pass
        try:
            yield
        finally:
            # While it is held, so that it is never another command's. On Windows filelock does it.
            with suppress(OSError):
                path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
