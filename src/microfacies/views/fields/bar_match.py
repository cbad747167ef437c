"""Whether two scale bars say the same. Nothing is read: their letterings are compared as pictures.

Taking two letterings for one gives a wrong scale, so they must agree letter by letter.
"""

import base64
import math
import struct
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from microfacies.arrays import Floats
from microfacies.catalog.bar_table import VERSION
from microfacies.errors import MicrofaciesError
from microfacies.views.view import Pixels, Raster

#: A bar with no lettering is known by its length in pixels, which follows this in its code.
PLAIN = f"{VERSION}plain-"
#: One whose lettering cannot be made out is known by a hash of its pixels, and so stands alone.
UNCLEAR = f"{VERSION}unclear-"

#: Letterings are compared at this many rows.
_ROWS = 20
#: A taller one is kept at this many.
_MOST_ROWS = 28
#: The greatest unlikeness of letterings that say the same.
_SAME = 0.07
#: The width that is compared at a time: a little less than a digit's.
_LETTER = 9


@dataclass(frozen=True, eq=False)
class Lettering:
    #: One line of text with margins, from 0 where there is no ink to 15.
    ink: Pixels
    #: The height of `ink` in the source's pixels.
    height: int

    @classmethod
    def of(cls, line: Floats, zoom: int) -> "Lettering":
        """The lettering in a `line` of ink from 0 to 1, reduced `zoom` times from the source."""
        kept = _resize(line, min(1, _MOST_ROWS / len(line)))
        return cls(np.round(15 * (kept - 0.1).clip(0) / 0.9).astype(np.uint8), len(line) * zoom)

    def encode(self) -> str:
        """Write it in letters and digits that a spreadsheet leaves alone: a stored format."""
        packed = zlib.compress(
            struct.pack("<HB", self.height, len(self.ink)) + self.ink.tobytes(), 9
        )
        return VERSION + base64.b32encode(packed).decode().lower().rstrip("=")

    @property
    def is_tiny(self) -> bool:
        """Whether its letters are at most 5 pixels tall, so that one digit looks like another."""
        return self.height <= 7

    @cached_property
    def spread(self) -> float:
        """The standard deviation of the ink along the line, in the source's pixels."""
        moments = cv2.moments(self.ink)
        return math.sqrt(moments["mu20"] / (moments["m00"] or 1) + 1) * self.height / len(self.ink)


@lru_cache(maxsize=1024)
def _decode(code: str) -> Lettering | None:
    """The lettering in `code`, if it holds one. Raises ValueError where it is damaged."""
    if code.startswith((PLAIN, UNCLEAR)) or not code.startswith(VERSION):
        return None
    text, reader = code.removeprefix(VERSION), zlib.decompressobj()
    try:
        packed = reader.decompress(base64.b32decode(text + "=" * (-len(text) % 8), True), 1 << 17)
        height, rows = struct.unpack_from("<HB", packed)
    except (zlib.error, struct.error) as error:
        raise ValueError from error
    if not (reader.eof and 3 <= rows <= min(height, _MOST_ROWS) and len(packed) >= rows**2):
        raise ValueError
    return Lettering(np.frombuffer(packed[3:], np.uint8).reshape(rows, -1), height)


def check_code(code: str, where: str) -> None:
    """Refuse a code from a table that has been cut short or edited."""
    try:
        _decode(code)
    except ValueError as error:
        raise MicrofaciesError(
            f'{where}: the cell under "lettering" has been changed. Undo that, or delete the row '
            "and run `microfacies inspect` again."
        ) from error


def is_tiny(code: str) -> bool:
    """Whether the lettering in `code` is too small for its digits to be told apart."""
    return bool((lettering := _decode(code)) and lettering.is_tiny)


def compare_codes(one: str, other: str) -> float:
    """How unlike two bars' letterings are: under 1 where they say the same."""
    if one == other:
        return 0
    first, second = _decode(one), _decode(other)
    return _compare(first, second) if first and second else math.inf


def group_codes(codes: Sequence[str], known: Sequence[str] = ()) -> dict[str, list[int]]:
    """The places in `codes` of each distinct lettering, by the code that stands for it.

    The `known` codes are used where they fit. The largest group is first, and its likest member.
    """

    def measure(code: str) -> tuple[int, ...]:
        lettering = _decode(code)
        return (lettering.height, lettering.ink.shape[1]) if lettering else (1 << 16,)

    compare, leaders = lru_cache(maxsize=None)(compare_codes), list(known)
    shapes = {code: measure(code) for code in codes}
    counts = Counter(map(shapes.get, codes))
    # Rock beside the letters gives an odd shape, so a lettering of a common one is clean.
    rest = sorted(shapes, key=lambda code: (-counts[shapes[code]], shapes[code]))
    while rest := [code for code in rest if all(compare(code, each) >= 1 for each in leaders)]:
        sample = rest[:: len(rest) // 24 + 1]
        costs = {one: sum(min(compare(c, one), 1) for c in sample) for one in rest[:8]}
        leaders.append(min(costs, key=costs.__getitem__))
    best = [min((compare(code, leader), leader) for leader in leaders) for code in codes]
    groups: dict[str, list[int]] = {}
    for at in sorted(range(len(codes)), key=lambda at: best[at][0]):
        groups.setdefault(best[at][1], []).append(at)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _compare(one: Lettering, other: Lettering) -> float:
    # The smaller is looked for in the larger, which may have grains beside its letters.
    small, large = sorted(
        (one, other),
        key=lambda each: (each.height**2 * each.ink.shape[1] / len(each.ink), each.ink.tobytes()),
    )
    ratio, zooms = large.spread / small.spread, [1.0]
    if small.is_tiny and not 1 / 1.25 < ratio < 1.25:
        return math.inf
    # One picture may have been resized.
    if abs(math.log(ratio)) > 0.02 and abs(math.log(ratio * small.height / large.height)) < 0.25:
        zooms.append(ratio)
    return min(_compare_at(small, large, zoom) for zoom in zooms)


def _compare_at(small: Lettering, large: Lettering, zoom: float) -> float:
    """The unlikeness of the worst letter, if the text of `large` is `zoom` times as large."""
    if large.height > 5 * zoom * small.height:
        return math.inf
    cells = _ROWS / small.height
    word = _resize(small.ink, _ROWS / len(small.ink))
    field = _resize(large.ink, cells / zoom * large.height / len(large.ink))
    spare = [max(0, a - b) + _ROWS // 2 for a, b in zip(word.shape, field.shape, strict=True)]
    field = np.pad(field, [(each, each) for each in spare])
    # A tiny letter is drawn differently at each fraction of a pixel.
    blur, same = (0.8 * cells, 2 * _SAME) if small.is_tiny else (max(0.7, 0.3 * cells), _SAME)
    word, field = (
        np.asarray(cv2.GaussianBlur(each, (0, 0), blur), np.float32) for each in (word, field)
    )
    x, y = cv2.minMaxLoc(cv2.matchTemplate(field[2:-2, 2:-2], word, cv2.TM_CCORR))[3]
    # Each letter may shift a little by itself, since text is drawn to whole pixels.
    found = field[y + 1 : y + 3 + len(word), x : x + 4 + word.shape[1]]
    shifted = np.lib.stride_tricks.sliding_window_view(found, word.shape)

    def sum_letters(products: Raster) -> Raster:
        sums = products.sum(axis=-2).cumsum(axis=-1)
        return np.asarray(sums[..., _LETTER:] - sums[..., :-_LETTER])

    own, its, shared = sum_letters(word**2), sum_letters(shifted**2), sum_letters(word * shifted)
    gain = math.sqrt((own.mean() + 1) / (its.mean() + 1))
    total = own + gain**2 * its
    # Where one is blank, it takes more than a speck of rock in the other to part them.
    is_blank = np.minimum(own, gain**2 * its) < 0.15 * own.mean()
    unlike = (total - 2 * gain * shared) / (
        total + np.where(is_blank & (not small.is_tiny), 3, 0.6) * own.mean() + 1
    )
    return float(unlike.min(axis=(0, 1)).max()) / same


def _resize(ink: Raster, zoom: float) -> Floats:
    size = [max(1, round(side * zoom)) for side in ink.shape[::-1]]
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(ink.astype(np.float32), size, interpolation=how), np.float32)
