"""Find drawn bars and boxes by their ruled edges.

Rock has bright, dark and straight things. It does not have two sharp edges that run exactly along
the rows, with one even tone between them, and that start and stop together.
"""

from typing import NamedTuple

import cv2
import numpy as np

from microfacies.arrays import Mask
from microfacies.views.fields.rectangle import Rectangle
from microfacies.views.view import Pixels, Raster

#: The least step in tone across a ruled edge.
_STEP = 20
#: The same for the edge of a box, once there is known to be a bar in it.
_FAINT_STEP = 12
#: An edge is first looked for as a run of this many samples.
_RUN = 8
#: The widest range of tone along a run. JPEG makes a thin line ripple.
_ROUGHEST = 30
#: Only so many runs are looked at closely, which bounds the time on any picture.
_MOST_RUNS = 24


class DrawnShape(NamedTuple):
    place: Rectangle
    #: Whether it is a box with something in it, not a plain bar.
    written: bool


def find_ruled_runs(columns: Pixels, stride: int) -> list[Rectangle]:
    """Stretches of one row that are even and differ from a row nearby, the clearest first.

    `columns` is the transposed picture, of which every `stride`th column is used.
    """
    samples = np.ascontiguousarray(columns[::stride])
    count, height = samples.shape
    if count <= _RUN or height < 5:
        return []
    steps = cv2.absdiff(samples[:, 2:], samples[:, :-2])
    steps = cv2.max(steps[:, 2:], steps[:, :-2])
    run = np.ones((_RUN, 1), np.uint8)
    # Where a grain of the bar's own tone touches it, one sample has no step.
    steps = cv2.erode(cv2.max(steps[1:], steps[:-1]), run, anchor=(0, 0))[: 1 - _RUN]
    ranges = cv2.morphologyEx(samples[1:, 2:-2], cv2.MORPH_GRADIENT, run, anchor=(0, 0))[: 1 - _RUN]
    is_ruled = (ranges <= _ROUGHEST) & (steps >= 3 * ranges + _STEP)
    if not is_ruled.any():
        return []
    rows, starts = at = np.divmod(np.flatnonzero(is_ruled.T), len(steps))
    clear = steps.T[at].clip(max=_STEP + 3 * _ROUGHEST) - 3 * ranges.T[at].astype(np.int32)
    firsts = np.flatnonzero(np.diff(rows * 2 * count + starts, prepend=-9) > 3)
    lasts = np.append(firsts[1:], len(rows)) - 1
    best = np.argsort(-np.add.reduceat(clear, firsts), kind="stable")[:_MOST_RUNS]
    lefts, rights = (starts[firsts] + 1) * stride, (starts[lasts] + _RUN) * stride + 1
    runs = np.column_stack([lefts, rows[firsts] + 2, rights, rows[firsts] + 3])
    return [Rectangle(*run) for run in runs[best].tolist()]


def trace_shape(plane: Pixels, run: Rectangle, scale: int, palest: int = 0) -> DrawnShape | None:
    """The bar or box that has `run` as an edge, or None where it is only rock.

    `scale` is the longer side of the picture that `plane` is a part of.
    """
    y = run.top
    values = sorted(plane[y, run.left : run.right].tolist())
    tone, tail = values[len(values) // 2], len(values) // 8
    spread = values[-1 - tail] - values[tail]
    slack, shortest = min(10 + 2 * spread, 50), _choose_least_length(tone, spread / 4) * scale
    if tone < palest or run.width < shortest / 3:
        return None
    off = np.abs(plane[y - 2 : y + 3 : 2].astype(np.int16) - tone)
    left, right = extend_run(off[1] <= slack, run.left, run.right, pause=2)
    if right - left < shortest:
        return None
    for outside, flipped in ((off[0], False), (off[2], True)):
        # The even tone may run on into a grain, but the step does not.
        steps = np.flatnonzero(outside[left:right] > _STEP + spread) + left
        if len(steps) < 0.6 * shortest:
            continue
        start, stop = int(steps[0]), int(steps[-1]) + 1
        roughness, step = off[1, start:stop].mean(), outside[start:stop].mean()
        if stop - start < _choose_least_length(tone, roughness) * scale or step < 7 * roughness:
            continue
        top = len(plane) - 1 - y if flipped else y
        edge = Rectangle(start, top, stop, top + 1)
        if drawn := _trace_below(plane[::-1] if flipped else plane, edge, tone, slack):
            top = y + 1 - drawn.place.height if flipped else y
            place = drawn.place.move(0, top - edge.top)
            if place.width >= 0.16 * scale or _is_exact(plane, place, tone, drawn.written):
                return DrawnShape(place, drawn.written)
    return None


def _is_exact(plane: Pixels, found: Rectangle, tone: int, written: bool) -> bool:
    """Whether a short rectangle is clean enough to tell from rock that has its tone.

    Over-exposed shells and cement are pure white too, and some are straight for a little way.
    """
    near = found.grow(found.width, found.width, plane)
    native = cv2.countNonZero(match_tone(plane[near.slices], tone, 10))
    native -= cv2.countNonZero(match_tone(plane[found.slices], tone, 10))
    if native < 0.01 * near.width * near.height:
        return True
    rows = [y for y in (found.top - 2, found.bottom + 1) if 0 <= y < len(plane)]
    if rows and match_tone(plane[rows, found.left : found.right], tone, 10).mean() > 0.15 * 255:
        return False
    if not written and found.width < 0.07 * max(plane.shape):
        return False
    return _is_ruled(plane, found, tone, _STEP, wander=0.3)


def _choose_least_length(tone: int, roughness: float) -> float:
    """How long a bar must be, as a share of the picture: longer the less it is like ink."""
    return (0.04 if min(tone, 255 - tone) <= 16 else 0.06) + 0.012 * min(roughness, 12)


def _trace_below(plane: Pixels, edge: Rectangle, tone: int, slack: int) -> DrawnShape | None:
    """The drawn rectangle whose top row is `edge`."""
    deepest = min(int(1.5 * edge.width), max(plane.shape) // 3)
    inked = match_tone(plane[edge.top : edge.top + deepest, edge.left : edge.right], tone, slack)
    full = _sum_rows(inked) >= 0.85 * 255 * edge.width
    # In a box the text and the bar break the rows, but its two margins run on.
    inside = full | (inked[:, 1] & inked[:, -2] > 0)
    rows = np.flatnonzero(full[: len(inside) if inside.all() else inside.argmin()])
    if not len(rows):
        return None
    depth = int(rows[-1]) + 1
    found, written = edge._replace(bottom=edge.top + depth), depth >= max(6, len(rows) + 2)
    if not written and not 3.5 * depth <= edge.width <= 0.9 * plane.shape[1]:
        return None
    if depth <= 2 and _is_blend(plane, found, tone):
        return None
    # A pore that the picture cuts has one straight side for nothing, so it must show square ends.
    cut = found.bottom == len(plane)
    square = not (written or cut) and _has_ends(plane, found, tone)
    square = square or _is_ruled(plane.T, found.transpose(), tone, slack, not (written or cut))
    return DrawnShape(found, written) if square and _is_ruled(plane, found, tone, slack) else None


def _sum_rows(block: Pixels) -> Raster:
    return cv2.reduce(block, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]


def match_tone(part: Pixels, tone: int, slack: int) -> Pixels:
    return np.asarray(cv2.inRange(part, (tone - slack,), (tone + slack,)), np.uint8)


def _is_blend(plane: Pixels, found: Rectangle, tone: int) -> bool:
    """Whether `found` is only the half-tone along the edge of something else."""
    rows = (found.top - 2, min(found.bottom + 1, len(plane) - 1))
    darker, lighter = sorted(plane[row, found.left : found.right].mean() for row in rows)
    return bool(darker + _STEP < tone < lighter - _STEP)


def _has_ends(plane: Pixels, found: Rectangle, tone: int) -> bool:
    """Whether the ink stops at the ends of `found`. A crack that leaves its row carries on.

    A long bar is allowed a grain of its own tone at one end.
    """
    rows = found.grow(0, 2, plane).slices[0]
    ends = (plane[rows, max(x, 0) : max(x + 3, 0)] for x in (found.left - 9, found.right + 6))
    stops = (not (end.size and match_tone(end, tone, 10).any(axis=0).all()) for end in ends)
    return (any if found.width > max(40, 10 * found.height) else all)(stops)


def _is_ruled(
    plane: Pixels, found: Rectangle, tone: int, slack: int, both: bool = True, wander: float = 0.55
) -> bool:
    """Whether the top and bottom keep to their rows. Those of a crack or a grain wander."""

    def is_straight(rows: Pixels) -> bool:
        off = np.abs(rows[1:4, found.left : found.right].astype(np.int16) - tone)
        # Black on dark, fine rock has little contrast, but none of the next row is as black.
        if found.width >= 80 and slack <= 16 and (off[0] <= slack // 2).mean() < 0.1:
            return True
        beyond = np.maximum(off[1], off[2])
        clear = beyond > max(_STEP, slack) + 5
        # The row between ink and rock is the same blend of the two all along.
        blends = np.sort(off[0, clear] / beyond[clear])
        if len(blends) < 0.4 * found.width:
            return False
        return bool(min(blends[len(blends) * 5 // 6], 1) - blends[len(blends) // 6] <= wander)

    sides = [rows for rows in (plane[found.top :: -1], plane[found.bottom - 1 :]) if len(rows) >= 4]
    return (all if both else any)(map(is_straight, sides))


def add_box(grey: Pixels, drawn: Rectangle) -> Rectangle:
    """`drawn` and any box behind it, which may be tinted glass or have an outline."""
    near = drawn.grow(max(grey.shape) // 3, max(grey.shape) // 8, grey)
    block, found = grey[near.slices], drawn.move(-near.left, -near.top)
    inner, columns = found, found.slices[1]
    if len(block) < 4:
        return drawn
    for sign in (1, -1):
        steps = _measure_rises(block[:, columns], sign)
        rows = np.flatnonzero(_sum_rows(steps) >= _FAINT_STEP * max(0.8 * inner.width, 12)).tolist()
        for row in {*rows[:1], *rows[-1:]}:
            if not inner.top - 2 <= row + 1 <= inner.bottom + 1:
                line = _measure_rises(block[row : row + 3], sign)[0] >= _FAINT_STEP
                left, right = extend_run(line, inner.left, inner.right)
                edge = Rectangle(left, row + 1, right, row + 2)
                found = found.join(_trace_box(block, edge, inner, sign * (inner.top > row or -1)))
    return near.locate(found)


def add_cut_rim(grey: Pixels, mark: Rectangle, reach: int) -> Rectangle:
    """`mark`, and the rim of its box where the picture's edge leaves that with no outline."""
    for side, edge in Rectangle.around(grey)._asdict().items():
        if 0 < abs(getattr(mark, side) - edge) <= reach:
            wider, inner = mark._replace(**{side: edge}), grey[mark.slices]
            outer = grey[wider.slices]
            rim = (int(outer.sum()) - int(inner.sum())) / (outer.size - inner.size)
            # The box's own tone is the mark's commonest, or its palest where it is tinted glass.
            like_box = np.abs(rim - np.quantile(inner, [0.5, 0.8])).min()
            if abs(rim - cv2.mean(grey)[0]) > 2 * _STEP + like_box:
                mark = wider
    return mark


def _measure_rises(block: Pixels, sign: int) -> Pixels:
    """How much the tone rises (or, with `sign` -1, falls) over two rows, up to a faint step."""
    one, other = (block[2:], block[:-2])[::sign]
    rises = cv2.subtract(one, other)
    return np.asarray(cv2.threshold(rises, _FAINT_STEP, 0, cv2.THRESH_TRUNC)[1], np.uint8)


def _trace_box(block: Pixels, edge: Rectangle, inner: Rectangle, inward: int) -> Rectangle:
    """The box that `edge` is the top or bottom of, if it turns a corner. A lamina does not."""
    box, span = inner, edge.join(inner)
    ends = slice(max(edge.left - 4, 0), inner.left + 3), slice(inner.right - 3, edge.right + 4)
    for end, sign in zip(ends, (inward, -inward), strict=True):
        columns = np.ascontiguousarray(block[:, end].T)
        if len(columns) < 3:
            continue
        steps = _measure_rises(columns, sign)
        sums = _sum_rows(steps[:, span.top : span.bottom])
        if sums.max() >= _FAINT_STEP * max(0.75 * span.height, 8):
            side = steps[sums.argmax()] >= _FAINT_STEP
            top, bottom = extend_run(side, span.top + 2, span.bottom - 2, pause=2)
            box = box.join(span).join(span._replace(top=top, bottom=bottom))
    return box


def extend_run(line: Mask, start: int, stop: int, pause: int = 4) -> tuple[int, int]:
    """How far `line` stays true on either side of `start` to `stop`, across short breaks."""
    text = line.tobytes()
    left, right = text.rfind(bytes(pause), 0, start + pause), text.find(bytes(pause), stop - pause)
    return left + pause if left >= 0 else 0, right if right >= 0 else len(line)
