"""Bytes to text, for sheets and for scanners' headers alike."""

import math


def decode_text(content: bytes, code_page: str = "cp1252") -> str:
    """Read `content` as UTF-8, as UTF-16 with its mark, or in `code_page`: the first that fits.

    >>> decode_text("µm".encode()), decode_text("µm".encode("utf-16")), decode_text(b"\\xb5m")
    ('µm', 'µm', 'µm')
    """
    from charset_normalizer import from_bytes

    # It gets one byte to judge by. With more, it finds some valid UTF-8 less likely than garble.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=["utf_8", "utf_16", code_page],
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise UnicodeError(f"it is not text in UTF-8, UTF-16 or {code_page}")
    return str(match)
