"""Match earlier specimens to today's by their marks, however they are named or pooled."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from os.path import commonprefix

#: By specimen: a short hash of each of its files, with spaces between.
Marks = Mapping[str, str]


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

    def find_copies(self, name: str) -> tuple[str, ...]:
        """A few other specimens whose files are all the same as this one's."""
        marks = self.marks[name]
        owners = self._owners[marks.split()[0]] if marks else ()
        return tuple(other for other in owners if other != name and self.marks[other] == marks)[:8]

    def match(self, name: str, marks: str, copies: Sequence[str]) -> dict[str, frozenset[str]]:
        """Each specimen that now holds files of `name`, with the marks of those files.

        Where either side has no marks, the name decides. So it does between `name` and the
        `copies` that it had.
        """
        own = self.marks.get(name)
        if own is not None and (own == marks or not (own and marks)):
            return {name: frozenset(own.split() or [name])}
        wanted = set(marks.split())
        found = defaultdict(set)
        for mark in wanted:
            likeness = {other: _compare_names(name, other) for other in self._owners.get(mark, ())}
            for other in sorted(likeness, key=likeness.__getitem__, reverse=True):
                if all(likeness[other] > _compare_names(copy, other) for copy in copies):
                    found[other].add(mark)
                    break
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
