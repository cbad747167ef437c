"""Short hashes of a specimen's files, by which it is known again under any name."""

from collections.abc import Iterable

import numpy as np

from microfacies.catalog.specimen import Source
from microfacies.runtime.workstore import digest

_PART_BYTES, _PARTS, _WHOLE_ARRAY_BYTES, _DIGITS = 1 << 16, 16, 1 << 26, 16
#: Steps of this share of a file's length fall in no rhythm with its slices, whose edges are air.
_GOLDEN = 0.6180339887


def mark_sources(name: str, sources: Iterable[Source]) -> str:
    """One mark a file. What is missing or empty has one that its repair will not have."""
    marks = [hash_source(source, _PARTS) or digest(source.name) for source in sources]
    return " ".join(mark[:_DIGITS] for mark in marks or [digest(name)])


def hash_source(source: Source, parts: int = 1) -> str | None:
    """Hash some `parts` of its largest file, the middle first, since a scan may be gigabytes."""
    if isinstance(array := source.content, np.ndarray):
        return digest(array if array.nbytes <= _WHOLE_ARRAY_BYTES else array[len(array) // 2])
    files = source.files
    if len(files) > 3:  # Slices, not a header and its voxels.
        files = (sorted(files)[len(files) // 2],)
    try:
        size, path = max(((file.stat().st_size, file) for file in files), default=(0, None))
        if not (size and path and path.is_file()):
            return None
        with path.open("rb") as file:
            if size <= parts * _PART_BYTES:
                return digest(size, file.read())
            read = []
            for at in range(parts):
                file.seek(int((0.5 + at * _GOLDEN) % 1 * (size - _PART_BYTES)))
                read.append(file.read(_PART_BYTES))
            return digest(size, *read)
    except OSError:
        return None
