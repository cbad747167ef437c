"""Find drawn bars and boxes by their ruled edges.

Rock has bright, dark and straight things. It does not have two sharp edges that run exactly along
the rows, with one even tone between them, and that start and stop together.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.views.rectangle import Rectangle

Plane = NDArray[np.uint8]

#: The least step in tone across a ruled edge.
_STEP = 20
#: The same for the edge of a box, once there is known to be a bar in it.
_FAINT_STEP = 12
#: An edge is first looked for as a run of this many samples.
_RUN = 8
#: Only so many runs are looked at closely, which bounds the time on any picture.
_MOST_RUNS = 24


class Drawn(NamedTuple):
    place: Rectangle
    #: Whether it is a box with something in it, not a plain bar.
    written: bool


def ruled_runs(columns: Plane, stride: int) -> list[Rectangle]:
    """Stretches of one row that are even and differ from a row nearby, the clearest first.

    `columns` is the transposed picture, of which every `stride`th column is used.
    """
    samples = columns[::stride]
    if len(samples) <= _RUN or samples.shape[1] < 5:
        return []
    steps = cv2.absdiff(samples[:, 2:], samples[:, :-2])
    steps = np.maximum(steps[:, 2:], steps[:, :-2])
    # Where a grain of the bar's own tone touches it, one sample has no step.
    steps = _along(np.minimum, np.maximum(steps[1:], steps[:-1]))
    inner = samples[1:, 2:-2]
    ranges = _along(np.maximum, inner) - _along(np.minimum, inner)
    clear = cv2.subtract(np.minimum(steps, _STEP + 90), cv2.add(cv2.add(ranges, ranges), ranges))
    starts, rows = np.divmod(np.flatnonzero(clear >= _STEP), clear.shape[1])
    if not len(rows):
        return []
    order = np.lexsort((starts, rows))
    starts, rows = starts[order], rows[order]
    firsts = np.flatnonzero(np.diff(rows * 2 * len(samples) + starts, prepend=-9) > 3)
    lasts = np.append(firsts[1:], len(rows)) - 1
    scores = np.add.reduceat(clear[starts, rows].astype(np.int32), firsts)
    return [
        Rectangle((int(starts[a]) + 1) * stride, y, (int(starts[b]) + _RUN) * stride + 1, y + 1)
        for at in np.argsort(-scores, kind="stable")[:_MOST_RUNS]
        for a, b, y in [(firsts[at], lasts[at], int(rows[firsts[at]]) + 2)]
    ]


def _along(extreme: np.ufunc, samples: NDArray[Any]) -> NDArray[Any]:
    """The extreme of each `_RUN` samples in a row, by doubling."""
    for span in (1, 2, 4):
        samples = extreme(samples[span:], samples[:-span])
    return samples


def drawn_at(plane: Plane, run: Rectangle, scale: int, palest: int = 0) -> Drawn | None:
    """The bar or box that has `run` as an edge, or None where it is only rock.

    `scale` is the longer side of the picture that `plane` is a part of.
    """
    y = run.top
    values = sorted(plane[y, run.left : run.right].tolist())
    tone, tail = values[len(values) // 2], len(values) // 8
    spread = values[-1 - tail] - values[tail]
    slack, shortest = min(10 + 2 * spread, 50), _shortest(tone, spread / 4) * scale
    if tone < palest or run.width < shortest / 3:
        return None
    off = np.abs(plane[y - 2 : y + 3 : 2].astype(np.int16) - tone)
    left, right = run_through(off[1] <= slack, run.left, run.right, pause=2)
    if right - left < shortest:
        return None
    for outside, flipped in ((off[0], False), (off[2], True)):
        # The even tone may run on into a grain, but the step does not.
        steps = np.flatnonzero(outside[left:right] > _STEP + spread) + left
        if len(steps) < 0.6 * shortest:
            continue
        start, stop = int(steps[0]), int(steps[-1]) + 1
        roughness, step = off[1, start:stop].mean(), outside[start:stop].mean()
        if stop - start < _shortest(tone, roughness) * scale or step < 7 * roughness:
            continue
        top = len(plane) - 1 - y if flipped else y
        edge = Rectangle(start, top, stop, top + 1)
        if drawn := _below(plane[::-1] if flipped else plane, edge, tone, slack):
            top = y + 1 - drawn.place.height if flipped else y
            return drawn._replace(place=drawn.place.moved(0, top - edge.top))
    return None


def _shortest(tone: int, roughness: float) -> float:
    """The least length, as a share of the picture. The less it is like ink, the longer."""
    return (0.04 if min(tone, 255 - tone) <= 16 else 0.06) + 0.012 * min(roughness, 12)


def _below(plane: Plane, edge: Rectangle, tone: int, slack: int) -> Drawn | None:
    """The drawn rectangle whose top row is `edge`."""
    deepest = min(int(1.5 * edge.width), max(plane.shape) // 3)
    inked = inked_with(plane[edge.top : edge.top + deepest, edge.left : edge.right], tone, slack)
    full = _row_sums(inked) >= 0.85 * 255 * edge.width
    # In a box the text and the bar break the rows, but its two margins run on.
    inside = full | (inked[:, 1] & inked[:, -2] > 0)
    rows = np.flatnonzero(full[: len(inside) if inside.all() else inside.argmin()])
    if not len(rows):
        return None
    depth = int(rows[-1]) + 1
    found, written = edge._replace(bottom=edge.top + depth), depth >= max(6, len(rows) + 2)
    if not written and not 3.5 * depth <= edge.width <= 0.9 * plane.shape[1]:
        return None
    # A pore that the picture cuts has one straight side for nothing, so it must show square ends.
    cut = found.bottom == len(plane)
    square = not (written or cut) and _stops(plane, found, tone)
    square = square or _is_ruled(plane.T, found.transposed(), tone, slack, both=False)
    return Drawn(found, written) if square and _is_ruled(plane, found, tone, slack) else None


def _row_sums(block: Plane) -> NDArray[Any]:
    return cv2.reduce(block, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]


def inked_with(part: Plane, tone: int, slack: int) -> Plane:
    return np.asarray(cv2.inRange(part, (tone - slack,), (tone + slack,)), np.uint8)


def _stops(plane: Plane, found: Rectangle, tone: int) -> bool:
    """Whether the ink stops at one end at least. A crack that leaves its row carries on."""
    around = found.grown(0, 2, plane)
    for x in (found.left - 9, found.right + 6):
        past = plane[around.top : around.bottom, max(x, 0) : max(x + 3, 0)]
        if not past.size or not inked_with(past, tone, _STEP // 2).any(axis=0).all():
            return True
    return False


def _is_ruled(plane: Plane, found: Rectangle, tone: int, slack: int, both: bool = True) -> bool:
    """Whether the top and bottom keep to their rows. Those of a crack or a grain wander."""

    def ruled(rows: Plane) -> bool:
        off = np.abs(rows[1:4, found.left : found.right].astype(np.int16) - tone)
        beyond = np.maximum(off[1], off[2])
        clear = beyond > max(_STEP, slack) + 5
        # The row between ink and rock is the same blend of the two all along.
        blends = np.sort(off[0, clear] / beyond[clear])
        if len(blends) < 0.4 * found.width:
            return False
        return bool(min(blends[len(blends) * 5 // 6], 1) - blends[len(blends) // 6] <= 0.55)

    sides = [rows for rows in (plane[found.top :: -1], plane[found.bottom - 1 :]) if len(rows) >= 4]
    return (all if both else any)(map(ruled, sides))


def with_box(grey: Plane, drawn: Rectangle) -> Rectangle:
    """`drawn` and any box behind it, which may be tinted glass or have an outline."""
    near = drawn.grown(max(grey.shape) // 3, max(grey.shape) // 8, grey)
    block, found = grey[near.slices], drawn.moved(-near.left, -near.top)
    inner, columns = found, found.slices[1]
    if len(block) < 4:
        return drawn
    for sign in (1, -1):
        steps = _rises(block[:, columns], sign)
        rows = np.flatnonzero(_row_sums(steps) >= _FAINT_STEP * max(0.8 * inner.width, 12)).tolist()
        for row in {*rows[:1], *rows[-1:]}:
            if not inner.top - 2 <= row + 1 <= inner.bottom + 1:
                line = _rises(block[row : row + 3], sign)[0] >= _FAINT_STEP
                left, right = run_through(line, inner.left, inner.right)
                edge = Rectangle(left, row + 1, right, row + 2)
                found = found.joined(_box_of(block, edge, inner, sign * (inner.top > row or -1)))
    return found.moved(near.left, near.top)


def _rises(block: Plane, sign: int) -> Plane:
    """How much the tone rises (or, with `sign` -1, falls) over two rows, up to a faint step."""
    return np.asarray(np.minimum(cv2.subtract(*(block[2:], block[:-2])[::sign]), _FAINT_STEP))


def _box_of(block: Plane, edge: Rectangle, inner: Rectangle, inward: int) -> Rectangle:
    """The box that `edge` is the top or bottom of, if it turns a corner. A lamina does not."""
    box, span = inner, edge.joined(inner)
    for start, stop, sign in (
        (max(edge.left - 4, 0), inner.left + 3, inward),
        (inner.right - 3, edge.right + 4, -inward),
    ):
        columns = np.asarray(cv2.transpose(block[:, start:stop]))
        if len(columns) < 3:
            continue
        steps = _rises(columns, sign)
        sums = _row_sums(steps[:, span.top : span.bottom])
        if sums.max() >= _FAINT_STEP * max(0.75 * span.height, 8):
            side = steps[sums.argmax()] >= _FAINT_STEP
            top, bottom = run_through(side, span.top + 2, span.bottom - 2, pause=2)
            box = box.joined(span).joined(span._replace(top=top, bottom=bottom))
    return box


def run_through(line: NDArray[np.bool_], start: int, stop: int, pause: int = 4) -> tuple[int, int]:
    """How far `line` stays true on either side of `start` to `stop`, across short breaks."""
    text = line.tobytes()
    left, right = text.rfind(bytes(pause), 0, start + pause), text.find(bytes(pause), stop - pause)
    return left + pause if left >= 0 else 0, right if right >= 0 else len(line)
