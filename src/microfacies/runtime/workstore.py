"""Finished work, by key. It is the cache, and it is how a run resumes."""

import hashlib
import io
import os
import sqlite3
import threading
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from microfacies.errors import MicrofaciesError


def cache_folder() -> Path:
    """The `MICROFACIES_CACHE` setting, or the user's cache folder."""
    return Path(os.environ.get("MICROFACIES_CACHE") or platformdirs.user_cache_dir("microfacies"))


def digest(*parts: object) -> str:
    """A key for `parts`: arrays and bytes by their content, all else by its `repr`."""
    sha = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            sha.update(f"{part.dtype}{part.shape}".encode())
            sha.update(np.ascontiguousarray(part).data)
        else:
            sha.update(part if isinstance(part, bytes) else repr(part).encode())
        sha.update(b"\0")
    return sha.hexdigest()[:32]


def pack(array: NDArray[Any]) -> bytes:
    """An array in NumPy's file format, which holds no code."""
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(packed: bytes) -> NDArray[Any]:
    """The inverse of `pack`."""
    array: NDArray[Any] = np.load(io.BytesIO(packed), allow_pickle=False)
    return array


class WorkStore:
    """A table of bytes that threads and processes share."""

    def __init__(self) -> None:
        self._path = cache_folder() / "work-1.sqlite"
        self._lock = threading.Lock()
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(
                self._path, timeout=60, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            raise self._unusable(error) from error
        self._run("PRAGMA journal_mode = WAL")
        self._run("PRAGMA synchronous = NORMAL")
        self._run("CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, value BLOB NOT NULL)")

    def get(self, key: str) -> bytes | None:
        row = self._run("SELECT value FROM work WHERE key = ?", key)
        return None if row is None else bytes(row[0])

    def has(self, key: str) -> bool:
        return self._run("SELECT 1 FROM work WHERE key = ?", key) is not None

    def put(self, key: str, value: bytes) -> None:
        self._run("INSERT OR REPLACE INTO work VALUES (?, ?)", key, value)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _run(self, statement: str, *values: object) -> Any:
        try:
            with self._lock:
                return self._db.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            raise self._unusable(error) from error

    def _unusable(self, error: Exception) -> MicrofaciesError:
        return MicrofaciesError(
            f"Cannot use the cache {self._path}: {error}. Delete that file, free some space, or "
            "set MICROFACIES_CACHE to another folder."
        )
