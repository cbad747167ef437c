"""Which files in a folder are numbered as one series."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from microfacies.errors import join_names

_DIGITS = re.compile(r"[0-9]+")


def _list_numbers(file: Path) -> list[int]:
    return [int(digits) for digits in _DIGITS.findall(file.stem)]


def _find_counter(rows: Sequence[Sequence[int]]) -> int:
    """Which of the numbers in like names counts the slices: the one that varies most."""
    distinct = [len(set(column)) for column in zip(*rows, strict=True)]
    if len(rows) in distinct:
        return distinct.index(len(rows))
    return max(range(len(distinct)), key=lambda place: (distinct[place], place))


def split_series(files: Sequence[Path]) -> list[list[Path]]:
    """Group files that differ only in their counter, each in order and the longest first.

    >>> names = ["P1_10.tif", "P1_9.tif", "P2_9.tif", "P2_10.tif", "P2_11.tif", "photo.jpg"]
    >>> [[file.stem for file in series] for series in split_series([Path(n) for n in names])]
    [['P2_9', 'P2_10', 'P2_11'], ['P1_9', 'P1_10'], ['photo']]
    """
    alike: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for file in files:
        alike[_DIGITS.sub("0", file.stem.lower()), file.suffix.lower()].append(file)
    found = []
    for group in alike.values():
        rows = [_list_numbers(file) for file in group]
        if not rows[0]:
            found.append(group)
            continue
        place = _find_counter(rows)
        # After a counter that never repeats, a number is a depth or a time, not a series.
        unique = len({row[place] for row in rows}) == len(rows)
        series: dict[tuple[int, ...], list[Path]] = defaultdict(list)
        for row, file in sorted(zip(rows, group, strict=True), key=lambda pair: pair[0][place]):
            series[(*row[:place], *(() if unique else row[place + 1 :]))].append(file)
        found.extend(series.values())
    return sorted(found, key=len, reverse=True)


def describe_numbering(files: Sequence[Path]) -> list[str]:
    """What is odd about the numbers of one series, which is in order."""
    rows = [_list_numbers(file) for file in files]
    if len(files) < 2:
        return []
    if len({len(row) for row in rows}) > 1 or not rows[0]:
        return ["The slices are not numbered; they are taken in the order of their names."]
    place = _find_counter(rows)
    steps = [after[place] - before[place] for before, after in pairwise(rows)]
    usual = min((step for step in steps if step > 0), default=1)
    notes = []
    if usual > 1:
        notes.append(f"The slice numbers rise in steps of {usual}.")
    if gaps := [file.name for file, step in zip(files, steps, strict=False) if step > usual]:
        notes.append(f"Gaps in the slice numbers after {join_names(gaps)}.")
    if twice := [file.name for file, step in zip(files, steps, strict=False) if step == 0]:
        notes.append(f"Slice numbers are repeated at {join_names(twice)}.")
    return notes
