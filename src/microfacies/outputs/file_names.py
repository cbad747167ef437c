"""A user's text as part of a file's name."""

import re
import unicodedata

#: Windows keeps these names for devices, whatever their extension.
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def make_safe_stem(text: str, most_bytes: int) -> str:
    """The end of `text`, as any file system takes it. It has no dot, and may be empty.

    >>> safe_stem("15/9-F (a).tif", 40), safe_stem("nul", 40)
    ('15_9-F_a_tif', 'nul_')
    """
    plain = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFKC", text))
    stem = plain.encode()[-most_bytes:].decode(errors="ignore").strip("_-")
    return stem + "_" * bool(_DEVICE.fullmatch(stem))
