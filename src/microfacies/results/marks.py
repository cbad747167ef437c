"""Know a specimen by its content, whatever it is called and however its files are pooled."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from os.path import commonprefix

import numpy as np

from microfacies.catalog.specimen import Source
from microfacies.runtime.workstore import digest

#: By specimen: a short hash of each of its files, with spaces between.
Marks = Mapping[str, str]
_SAMPLE_BYTES, _WHOLE_ARRAY_BYTES, _DIGITS = 1 << 16, 1 << 26, 16


def mark_sources(sources: Iterable[Source]) -> str:
    return " ".join(mark[:_DIGITS] for source in sources if (mark := hash_source(source)))


def hash_source(source: Source) -> str | None:
    """Hash the middle of its largest file, since a scan may be gigabytes with air at both ends."""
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
            file.seek(max(size - _SAMPLE_BYTES, 0) // 2)
            return digest(size, file.read(_SAMPLE_BYTES))
    except OSError:
        return None


class Matcher:
    """Finds, among today's specimens, the files of one from earlier."""

    def __init__(self, marks: Marks) -> None:
        self.marks = marks

    @cached_property
    def _owners(self) -> dict[str, list[str]]:
        owners = defaultdict(list)
        for name, marks in self.marks.items():
            for mark in dict.fromkeys(marks.split()):
                owners[mark].append(name)
        return owners

    def match(self, name: str, marks: str) -> dict[str, frozenset[str]]:
        """Each specimen that now holds files of `name`, with the marks of those files.

        Where either side has no marks, the name decides.
        """
        own = self.marks.get(name)
        if own is not None and (own == marks or not (own and marks)):
            return {name: frozenset(own.split() or [name])}
        wanted = set(marks.split())
        found = defaultdict(set)
        for mark in wanted:
            if owners := self._owners.get(mark):  # Several hold copies of one picture.
                found[max(owners, key=lambda other: _compare_names(name, other))].add(mark)
        # A picture of a label or a standard in every folder makes no two of them one specimen.
        return {
            other: frozenset(shared)
            for other, shared in found.items()
            if 2 * len(shared) > min(len(wanted), len(set(self.marks[other].split())))
            or (other == name and any(len(self._owners[mark]) == 1 for mark in shared))
        }


def _compare_names(one: str, other: str) -> tuple[bool, int]:
    """Higher for the likelier to be one specimen: a move keeps a path's end, pooling its start."""
    shared = (commonprefix([one[::way], other[::way]]) for way in (1, -1))  # noqa: RUF071
    return one == other, sum(map(len, shared))
