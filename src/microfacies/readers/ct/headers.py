"""Text headers of the `key = value` kind, which scanners write too loosely for configparser."""

import codecs
from pathlib import Path

#: More than any header needs, and little enough to read from a file that is not one.
HEADER_BYTES = 1 << 18


def read_sections(path: Path) -> dict[str, dict[str, str]]:
    """Values by section and key, both in lower case. The first of a repeated key wins."""
    with path.open("rb") as file:
        data = file.read(HEADER_BYTES)
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16", "replace") if wide else decoded(data)
    sections: dict[str, dict[str, str]] = {}
    section: dict[str, str] = {}
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            section = sections.setdefault(line.strip("[] ").lower(), {})
        elif "=" in line:
            key, _, value = line.partition("=")
            section.setdefault(key.strip().lower(), value.strip())
    return sections


def decoded(data: bytes) -> str:
    """Text in UTF-8, or in the Windows code page of an older scanner."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("latin-1")


def numbers(text: str) -> list[float]:
    """Numbers between spaces, with a decimal point or the decimal comma of a European PC."""
    return [float(word.replace(",", ".")) for word in text.split()]


def slowest_first(sizes: str) -> list[int]:
    """An array's shape from a header's "x y z"."""
    return [int(size) for size in reversed(sizes.split())]
