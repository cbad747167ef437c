"""A table that takes little memory, since a run may have hundreds of thousands of rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

from microfacies.record import Row


class Rows(Sequence[Row]):
    """Reads as a list of dicts. Each is a copy, made from a tuple and a header that rows share."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._headers: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._rows: list[tuple[Any, ...]] = []
        for row in rows:
            self.append(row)

    def append(self, row: Row) -> None:
        header = tuple(row)
        self._rows.append((*row.values(), self._headers.setdefault(header, header)))

    @property
    def columns(self) -> list[str]:
        """Those of any row, in the order in which they first appear."""
        return list(dict.fromkeys(column for header in self._headers for column in header))

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Row]:
        return map(_unpack, self._rows)

    @overload
    def __getitem__(self, at: int) -> Row: ...
    @overload
    def __getitem__(self, at: slice) -> list[Row]: ...
    def __getitem__(self, at: int | slice) -> Row | list[Row]:
        if isinstance(at, slice):
            return [_unpack(row) for row in self._rows[at]]
        return _unpack(self._rows[at])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))


def keep_firsts(rows: Iterable[Row], *columns: str) -> Iterator[Row]:
    """The first row for each value of `columns`.

    `evaluate` has a row for each method and, when nested, for each model.
    """
    seen = set()
    for row in rows:
        if (key := tuple(row[column] for column in columns)) not in seen:
            seen.add(key)
            yield row


def _unpack(row: tuple[Any, ...]) -> Row:
    return dict(zip(row[-1], row, strict=False))
