"""Text headers of the `key = value` kind, which scanners write too loosely for configparser."""

from pathlib import Path

from microfacies.readers.text import decode_text

#: More than any header needs, and little enough to read from a file that is not one.
HEADER_BYTES = 1 << 18


def read_sections(path: Path) -> dict[str, dict[str, str]]:
    """Values by section and key, both in lower case. The first of a repeated key wins."""
    with path.open("rb") as file:
        text = decode_header(file.read(HEADER_BYTES))
    sections: dict[str, dict[str, str]] = {}
    section: dict[str, str] = {}
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            section = sections.setdefault(line.strip("[] ").lower(), {})
        elif "=" in line:
            key, _, value = line.partition("=")
            section.setdefault(key.strip().lower(), value.strip())
    return sections


def decode_header(data: bytes) -> str:
    """A header's text. A scanner's code page may be any, and Latin-1 refuses no byte."""
    return decode_text(data, "latin_1")


def parse_numbers(text: str) -> list[float]:
    """Numbers between spaces, with a decimal point or the decimal comma of a European PC."""
    return [float(word.replace(",", ".")) for word in text.split()]


def parse_sizes(sizes: str) -> list[int]:
    """An array's shape from a header's "x y z"."""
    return [int(size) for size in reversed(sizes.split())]
