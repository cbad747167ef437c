"""Whether a file is ours to replace: we wrote it, there, and nobody has edited it since.

The results store keeps a hash of each log, label sheet, model, report and map.
"""

import ast
import hashlib
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from microfacies.errors import MicrofaciesError
from microfacies.results import memory
from microfacies.runtime.workstore import WorkStore, digest
from microfacies.runtime.writing import write_atomically


def is_free(path: Path) -> bool:
    return not (path.is_symlink() or path.exists())


def is_own(folder: Path, path: Path, shared: bool = False) -> bool:
    """Whether `path` is as it was written from the results `folder` or, if `shared`, from any."""
    if (content := _hash(path)) is None:
        return False
    if content in (memory.recall(folder, _make_key(folder, path)) or ()):
        return True
    if not shared:
        return False
    ending = f"/{_locate_in_project(folder, path).as_posix()}"
    places = (key.removeprefix("wrote ") for key in memory.find_keys(folder, content))
    if any(ast.literal_eval(place).endswith(ending) for place in places):
        return True
    with closing(WorkStore()) as store:
        return any(store.get(key) for key in _make_shared_keys(folder, path, content))


def choose_own_path(folder: Path, name: str) -> Path:
    """The file `name`, or `name-2` and so on where the user has a file of that name."""
    first = folder / name
    paths = (first.with_stem(f"{first.stem}-{n}") if n > 1 else first for n in count(1))
    return next(path for path in paths if is_free(path) or is_own(folder, path))


@contextmanager
def write_own(folder: Path, path: Path, shared: bool = False) -> Iterator[Path]:
    """Like `write_atomically`, for a `path` that is free or ours. `is_own` then knows the file."""
    with write_atomically(path) as partial:
        yield partial
        content = _hash(partial)
        try:
            # Both versions count, in case the command is killed before the file is replaced.
            memory.revise(folder, _make_key(folder, path), lambda _: [_hash(path), content])
        except MicrofaciesError:
            if not shared:  # A log is delivered even from a full or read-only folder.
                raise
        if shared:  # Results folders know nothing of each other, but they share the cache.
            with closing(WorkStore()) as store:
                store.put_all(dict.fromkeys(_make_shared_keys(folder, path, content), b"written"))


def adopt(folder: Path, path: Path) -> None:
    """Count `path` as ours for as long as it stays as it is now."""
    memory.revise(folder, _make_key(folder, path), lambda _: [_hash(path)])


def _make_key(folder: Path, path: Path) -> str:
    """A file inside the folder stays ours when the folder is moved."""
    folder, path = folder.resolve(), _resolve_parent(path)
    name = path.relative_to(folder) if path.is_relative_to(folder) else path
    return f"wrote {name.as_posix()!a}"


def _make_shared_keys(folder: Path, path: Path, content: str | None) -> list[str]:
    places = _resolve_parent(path), _locate_in_project(folder, path)
    return [digest("own file 1", os.fsencode(place), content) for place in places]


def _locate_in_project(folder: Path, path: Path) -> Path:
    """`path` from the nearest folder that holds `folder` too, which a move of both leaves alone.

    On Windows, a path on another drive has no such folder, and is given whole.
    """
    folder, path = folder.resolve(), _resolve_parent(path)
    return next((path.relative_to(up) for up in path.parents if folder.is_relative_to(up)), path)


def _resolve_parent(path: Path) -> Path:
    return path.parent.resolve() / path.name


def _hash(path: Path) -> str | None:
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
