"""Find where a scale bar ends, also where it runs into a grain or a stain of its own tone."""

from typing import NamedTuple

import cv2
import numpy as np

from microfacies.views.fields.rectangle import Rectangle
from microfacies.views.fields.ruled_edges import extend_run
from microfacies.views.view import Pixels, Raster

#: Rock is looked for in this share of a line, at either end.
_OVERRUN = 0.2


class Tone(NamedTuple):
    """The ink of one line."""

    level: float
    #: How far it stands above what lies beside it.
    contrast: float
    #: How far it may fall and still be ink.
    slack: float
    #: The pixels over which its edges are smeared.
    blur: int


def find_ends(
    plane: Pixels, row: Rectangle, body: Rectangle, tone: Tone
) -> tuple[float, float] | None:
    """Where the bar starts and stops, to a fraction of a pixel."""
    rows = plane[body.slices[0]]
    lows = np.quantile(rows[:, row.left : row.right], 0.15, axis=1)
    profile, slack = np.median(rows[lows >= lows.max() - tone.slack / 2], axis=0), tone.slack
    if body.height <= tone.blur > 2:  # Stained rock shows through a coloured hairline.
        beside = plane[body.grow(0, tone.blur, plane).slices[0]].min(axis=0)
        profile = profile - cv2.medianBlur(beside[None], 15)[0]
        slack = 0.55 * float(np.median(profile[row.left : row.right]))
    level, middle = float(np.median(profile[row.left : row.right])), (row.left + row.right) // 2
    left, right = extend_run(profile >= level - slack, middle, middle + 1, tone.blur + 1)
    if right - left < 8:
        return None
    if tone.blur > 2:  # A faint line may break, and then go on.
        beyond = (profile[: max(left - 4, 0)][-16:], profile[right + 4 :][:16])
        if any(len(each) >= 8 and np.median(each) > 0.5 * level for each in beyond):
            return None
    bar, width = body._replace(left=left, right=right), len(profile)
    mirrored = bar._replace(left=width - right, right=width - left)
    stop = _find_right_end(plane, profile, bar, level, tone)
    start = _find_right_end(plane[:, ::-1], profile[::-1], mirrored, level, tone)
    return None if start is None or stop is None else (width - start, stop)


def _find_right_end(
    plane: Pixels, profile: Raster, bar: Rectangle, level: float, tone: Tone
) -> float | None:
    """Where `profile` falls halfway from `level` to the rock, less any rock that the bar runs into.

    None where the bar leaves the picture, or fades out and does not end.
    """
    last = bar.right - 1
    beyond = profile[last + 1 : last + 4]
    if not len(beyond) or level - beyond.min() < 12:
        return None
    half = (level + beyond.min()) / 2
    while profile[last + 1] > half:
        last += 1
    while last and profile[last] <= half:
        last -= 1
    inner, outer = profile[last : last + 2]
    stop = last + 0.5 + float((inner - half) / max(inner - outer, 1))
    cut = _find_stain(plane, bar, tone) if tone.blur > 2 else _find_grain(plane, profile, bar, tone)
    return stop if cut is None else float(cut)


def _find_grain(plane: Pixels, profile: Raster, bar: Rectangle, tone: Tone) -> int | None:
    """The true right end of `bar`, where the last of its line is a grain.

    Ink is even and stands above what lies beside it. A grain does neither.
    """
    line = profile[bar.left : bar.right]
    strays = np.abs(line - np.median(line))
    is_even = strays <= 4 + 3 * np.quantile(strays, 0.7)
    lasting = np.flatnonzero(np.convolve(is_even, np.ones(5))[: len(line)] == 5)
    end = bar.left + int(lasting.max(initial=0)) + 1
    if not 5 < bar.right - end <= _OVERRUN * bar.width or is_even[end - bar.left :].mean() > 0.4:
        return None
    sides = [side[1:3, end : bar.right] for side in bar.split_sides(plane) if len(side) > 2]
    beside = max((float(np.median(side)) for side in sides), default=0)
    is_rock = np.median(profile[end : bar.right]) - beside < tone.contrast / 3
    return end if is_rock else None


def _find_stain(plane: Pixels, bar: Rectangle, tone: Tone) -> int | None:
    """The last tick of a coloured line, where only fainter colour lies beyond it.

    JPEG makes such a line as uneven as a stain, so its tone alone does not tell.
    """
    rows = plane[bar.grow(0, tone.blur + 1, plane).slices[0]]
    strokes = cv2.morphologyEx(rows, cv2.MORPH_TOPHAT, np.ones((1, 2 * tone.blur + 1), np.uint8))
    ticks = np.flatnonzero(np.median(strokes, axis=0)[bar.slices[1]] >= 0.4 * tone.contrast)
    end = bar.left + int(ticks.max(initial=0)) + 1
    if not tone.blur + 1 < bar.right - end <= _OVERRUN * bar.width:
        return None
    line = plane[bar.slices[0]].max(axis=0)
    is_stain = np.median(line[end : bar.right]) < 0.75 * np.median(line[bar.left : end])
    return end if is_stain else None


def is_buried(plane: Pixels, bar: Rectangle, tone: Tone) -> bool:
    """Whether one end lies in a grain so like the ink that it cannot be made out.

    Ticks and arrowheads widen a bar too, but alike at both ends.
    """
    sides = [side[1:3].min(axis=0) for side in bar.split_sides(plane) if len(side) > 2]
    if len(sides) < 2:
        return False
    slack = tone.contrast / 8 if tone.blur > 2 else 8
    is_wide, reach = (np.minimum(*sides) >= tone.level - slack)[bar.slices[1]], bar.width // 8
    first, last = int(is_wide[:reach].sum()), int(is_wide[::-1][:reach].sum())
    return abs(first - last) > max(3, 0.02 * bar.width)
