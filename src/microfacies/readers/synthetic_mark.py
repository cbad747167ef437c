"""The mark in each file of the demo's rock, by which it is told from real rock wherever it goes."""

from collections.abc import Sequence
from pathlib import Path

MARK = "Synthetic rock, drawn by microfacies"
#: A JPEG's comment and a TIFF's first tags lie within so many bytes of the start.
_HEADER_BYTES = 4096


def is_marked(files: Sequence[Path]) -> bool:
    """Whether the first of a source's files says that it is synthetic. An array has no file."""
    try:
        with files[0].open("rb") as file:
            return MARK.encode() in file.read(_HEADER_BYTES)
    except (IndexError, OSError):
        return False
