"""The rock that each specimen stands for, and the rows that a log needs to show just that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

#: Depths that are equal to this many decimals are one depth. A cut half-way needs one more.
DECIMALS = 5
#: How far apart the rows on the two sides of an edge are. Single precision can still tell them.
EDGE = 0.001


@dataclass(frozen=True)
class Interval:
    """From `top` down to, but not including, `base`."""

    top: float
    depth: float
    base: float


def make_intervals(depths: Sequence[float], thickness: float) -> list[Interval]:
    """Centre `thickness` on each of the ascending `depths`, and cut overlaps half-way.

    >>> [(cover.top, cover.base) for cover in make_intervals([10.0, 10.2, 12.0], 0.3)]
    [(9.85, 10.1), (10.1, 10.35), (11.85, 12.15)]
    """
    cuts = [-float("inf"), *((a + b) / 2 for a, b in pairwise(depths)), float("inf")]
    return [
        Interval(_tidy(max(at - thickness / 2, above)), at, _tidy(min(at + thickness / 2, below)))
        for at, (above, below) in zip(depths, pairwise(cuts), strict=False)
    ]


def sample_intervals(spans: Sequence[Interval]) -> Iterator[tuple[float, int | None]]:
    """Ascending depths, each with the place in `spans` of its cover, or None for a null row.

    Viewers join rows by steps up, steps down or straight lines. With a row on both sides of every
    edge, they all draw the same thing.

    >>> list(sample_intervals(make_intervals([10.0], 0.3)))
    [(9.849, None), (9.85, 0), (10.0, 0), (10.149, 0), (10.15, None)]
    """
    for at, span in enumerate(spans):
        before, last = _tidy(span.top - EDGE), _tidy(span.base - EDGE)
        if at == 0 or spans[at - 1].base < before:
            yield before, None
        for depth in sorted({span.top, span.depth, max(last, span.depth)}):
            yield depth, at
        if at == len(spans) - 1 or span.base < spans[at + 1].top:
            yield span.base, None


def _tidy(depth: float) -> float:
    return round(depth, DECIMALS + 1) + 0.0
