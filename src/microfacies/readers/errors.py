"""Say why a file could not be read, and whether the file or a library is at fault."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from microfacies.errors import UnreadableError

#: The packages whose names differ from their modules'.
_PACKAGES = {"PIL": "pillow", "cv2": "opencv-python-headless", "pillow_heif": "pillow-heif"}
COPY_AGAIN = "Copy or export it again."


def blame_file(path: Path, cause_and_remedy: str) -> UnreadableError:
    """An error that starts with the file's name."""
    return UnreadableError(f"{path.absolute().name}: {cause_and_remedy}")


@contextmanager
def explain_errors(path: Path) -> Iterator[None]:
    """Turn whatever reading `path` raises into an UnreadableError, which fails that file alone."""
    try:
        yield
    except UnreadableError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise blame_file(
            path, f"cannot be opened ({error.strerror}). Check that it is there and readable."
        ) from error
    except Exception as error:  # Parsers and codecs raise many types on a damaged file.
        cause = f"no {error} entry" if isinstance(error, KeyError) else str(error).strip()
        raise _blame_library(path, error) or blame_file(
            path, f"damaged or cut short ({cause or type(error).__name__}). {COPY_AGAIN}"
        ) from error


def _blame_library(path: Path, error: Exception) -> UnreadableError | None:
    """The error to raise where `error` came from importing a library, and not from the file.

    A library that was built for another NumPy raises ValueError, and a lost DLL OSError. What
    gives them away is that a module was being run.
    """
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    importing = [frame for frame in frames if frame.f_code.co_name == "<module>"]
    if importing:
        module = importing[0].f_globals["__name__"]
    elif isinstance(error, ImportError):
        module = error.name or frames[-1].f_globals["__name__"]
    else:
        return None
    module = module.partition(".")[0]
    package = _PACKAGES.get(module, module)
    if isinstance(error, ModuleNotFoundError) and not importing:
        fault = f"is not installed. Run: pip install {package}"
    else:
        fault = f"fails to load ({error}). Run: pip install --upgrade --force-reinstall {package}"
    return UnreadableError(f"{path.absolute().name} needs the library {package}, which {fault}")
