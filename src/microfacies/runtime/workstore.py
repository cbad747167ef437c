"""Finished work, by key. It is the cache, and it is how a run resumes."""

import hashlib
import io
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import platformdirs
import xxhash
from numpy.typing import NDArray

from microfacies.errors import MicrofaciesError
from microfacies.runtime.progress import Progress

T = TypeVar("T")
_USUAL_GB = 10
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -500;
CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, used INTEGER, checksum INTEGER, value BLOB);
CREATE INDEX IF NOT EXISTS by_age ON work (used);
"""
#: Our statements are sound, so a plain error means that the tables are not ours any more.
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT")


def get_cache_folder() -> Path:
    """The `MICROFACIES_CACHE` setting, or the user's cache folder."""
    return Path(os.environ.get("MICROFACIES_CACHE") or platformdirs.user_cache_dir("microfacies"))


def digest(*parts: object, by: str = "xxh3") -> str:
    """A key for `parts`: arrays and bytes by their content, all else by its `repr`.

    SHA-256 would take a twentieth of a prediction's time, and no key here guards a secret.
    """
    hashed = xxhash.xxh3_128() if by == "xxh3" else hashlib.new(by)
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(f"{part.dtype}{part.shape}".encode())
            hashed.update(np.ascontiguousarray(part).data)
        else:
            hashed.update(part if isinstance(part, bytes) else repr(part).encode())
        hashed.update(b"\0")
    return hashed.hexdigest()[:32]


def stamp_file(path: Path) -> tuple[str, int, int, int]:
    """What changes whenever a file does, found without reading it."""
    stat = path.stat()
    return str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def pack(array: NDArray[Any]) -> bytes:
    """An array in NumPy's file format, which holds no code."""
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(packed: bytes) -> NDArray[Any]:
    """The inverse of `pack`."""
    array: NDArray[Any] = np.load(io.BytesIO(packed), allow_pickle=False)
    return array


def get_cache_limit() -> int:
    """The `MICROFACIES_CACHE_GB` setting, in bytes."""
    setting = os.environ.get("MICROFACIES_CACHE_GB") or _USUAL_GB
    try:
        return int(max(float(setting), 0) * 1e9)
    except (ValueError, OverflowError) as error:
        raise MicrofaciesError(
            f'MICROFACIES_CACHE_GB is "{setting}". Give gigabytes as a number, such as 2.5.'
        ) from error


class WorkStore:
    """A table of bytes that threads and processes share.

    It holds only what can be computed again, so no fault in it stops a run. A damaged value is a
    miss, a damaged file is started afresh, and on a full or read-only disk nothing more is kept.
    """

    def __init__(self, progress: Progress | None = None) -> None:
        self.path, self._limit = get_cache_folder() / "work-2.sqlite", get_cache_limit()
        self._progress = progress or Progress()
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._today = int(time.time() // 86400)
        self._is_writable = True

    def get(self, key: str) -> bytes | None:
        query = "SELECT value, checksum, used FROM work WHERE key = ?"
        row = self._run(lambda db: db.execute(query, (key,)).fetchone())
        if row is None:
            return None
        value, checksum, used = row
        if not isinstance(value, bytes) or checksum != _make_checksum(key, value):
            return None
        if used != self._today:
            touch = "UPDATE work SET used = ? WHERE key = ?"
            self._write(lambda db: db.execute(touch, (self._today, key)))
        return value

    def put(self, key: str, value: bytes) -> None:
        self.put_all({key: value})

    def put_all(self, values: Mapping[str, bytes]) -> None:
        """Store the values by their keys, in one transaction."""
        rows = [
            (key, self._today, _make_checksum(key, value), value) for key, value in values.items()
        ]

        def write(db: sqlite3.Connection) -> None:
            db.executemany("INSERT OR REPLACE INTO work VALUES (?, ?, ?, ?)", rows)
            self._trim(db)

        self._write(write)

    def measure_size(self) -> int:
        """The bytes in use."""
        return self._run(_measure_size) or 0

    def clear(self) -> None:
        """Empty the store, which is safe while another run uses it."""
        self._write(lambda db: db.execute("DELETE FROM work"))
        self._run(lambda db: db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"))

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _trim(self, db: sqlite3.Connection) -> None:
        """Past the limit, drop what was used longest ago until a tenth of the room is free."""
        if _measure_size(db) > self._limit:
            oldest = "SELECT rowid FROM work ORDER BY used, rowid LIMIT 16"
            while _measure_size(db) > 0.9 * self._limit:
                if not db.execute(f"DELETE FROM work WHERE rowid IN ({oldest})").rowcount:
                    break

    def _write(self, work: Callable[[sqlite3.Connection], object]) -> None:
        if self._is_writable:
            self._run(work)

    def _run(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        """Do `work` in one transaction. None is what a store that is out of order gives."""
        with self._lock:
            for is_retry in (False, True):
                try:
                    if self._db is None and self._is_writable:
                        self._connect()
                    if self._db is None:
                        return None
                    with self._db:
                        return work(self._db)
                except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
                    name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
                    if is_retry or isinstance(error, OSError) or not name.startswith(_DAMAGE):
                        self._give_up(error)
                        break
                    self._progress.say(f"The cache {self.path} was damaged, and starts afresh.")
                    self._disconnect()
                    for end in ("", "-wal", "-shm"):
                        with suppress(OSError):
                            Path(f"{self.path}{end}").unlink()
        return None

    def _connect(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(
            self.path, timeout=60, isolation_level="IMMEDIATE", check_same_thread=False
        )
        # Changing the journal does not wait for a lock, so two first runs may have to try again.
        for tries_left in reversed(range(100)):
            try:
                self._db.executescript(_SCHEMA)
                return
            except sqlite3.OperationalError as error:
                if not (tries_left and error.sqlite_errorname.startswith("SQLITE_BUSY")):
                    raise
                time.sleep(0.05)

    def _disconnect(self) -> None:
        if self._db is not None:
            self._db.close()
        self._db = None

    def _give_up(self, error: Exception) -> None:
        if self._is_writable:
            self._progress.say(
                f"Cannot write to the cache {self.path} ({error}). The run goes on, but could not "
                "resume from here. Free some space, or set MICROFACIES_CACHE to another folder."
            )
        self._is_writable = False


def _make_checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))


def _measure_size(db: sqlite3.Connection) -> int:
    pages, free, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)
