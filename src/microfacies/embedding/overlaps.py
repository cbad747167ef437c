"""Find the views that share rock: one field in two lights, overlapping fields, and crops."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import starmap

import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Floats, Integers
from microfacies.embedding.alignment import Aligner, Alignment, lay, move
from microfacies.embedding.candidates import Pair, propose_pairs
from microfacies.views.fingerprint import Relief

#: Up to this many pairs (155 views), all are checked. Beyond it, each view gets a few candidates.
_MOST_IN_FULL = 12_000
#: The same against a model's views, whose thinned reliefs the index often misses.
_MOST_WITH_KNOWN = 100_000
_CANDIDATES = 6
#: A camera's own marks do not make two pictures of rock agree this well.
_STRONG = 0.6
#: What a view shares with this many other specimens, all at one shift, is not rock.
_CROWD = 6
_MOST_PEERS = 512


def find_overlaps(reliefs: Sequence[Relief], owners: Integers, known: int = 0) -> set[Pair]:
    """The pairs of views, earlier first, that have different `owners` and show the same rock.

    The first `known` views are not compared with each other.
    """
    sides = np.where(np.arange(len(owners)) < known, -1, owners)
    if len(set(sides.tolist())) < 2:
        return set()
    unprompted = _list_usual_pairs(sides, _MOST_WITH_KNOWN if known else _MOST_IN_FULL)
    pairs = list(dict.fromkeys(propose_pairs(reliefs, sides, _CANDIDATES) + sorted(unprompted)))
    aligner = Aligner(reliefs)
    found = list(filter(None, starmap(aligner.align, sorted(pairs))))
    matched = {at for each in found for at in (each.this, each.that)}
    # Trying each angle costs as much as twenty plain checks, so only the likeliest pairs get it.
    left = [pair for pair in pairs if matched.isdisjoint(pair)][: 100 + len(reliefs) // 10]
    found += filter(None, starmap(aligner.align_turned, left))
    return {(each.this, each.that) for each in _drop_camera_marks(found, reliefs, owners)}


def find_components(count: int, pairs: Sequence[Pair]) -> Integers:
    """A number for each of `count` members, shared by all that a chain of `pairs` joins."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.array(pairs, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(pairs)), tuple(ends)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _list_usual_pairs(owners: Integers, most: int) -> set[Pair]:
    """Every pair where they are few. Otherwise neighbours, as files are often named in order."""
    names, counts = np.unique(owners, return_counts=True)
    if len(owners) ** 2 - counts @ counts > 2 * most:
        return {(at, at + 1) for at in np.flatnonzero(np.diff(owners)).tolist()}
    return {
        (min(this, that), max(this, that))
        for this in np.flatnonzero(owners != names[counts.argmax()]).tolist()
        for that in np.flatnonzero(owners != owners[this]).tolist()
    }


def _drop_camera_marks(
    found: Sequence[Alignment], reliefs: Sequence[Relief], owners: Integers
) -> list[Alignment]:
    """Drop the matches that dust, a sensor's pattern or a watermark can explain.

    Those make a view agree with many others of its size, where rock makes it agree with few.
    """
    strong = [(owners[each.this], owners[each.that]) for each in found if each.agreement > _STRONG]
    # One field under many angles of the polarisers counts once.
    fields = find_components(int(owners.max()) + 1, strong)[owners]
    by_size = defaultdict(list)
    for at, relief in enumerate(reliefs):
        by_size[relief.level, relief.shape, relief.is_thin].append(at)

    def is_common(match: Alignment, moved: int, still: int, way: int) -> bool:
        """Whether `moved` agrees half as well with a crowd of others in the place of `still`."""
        rows, columns = shape = reliefs[still].shape
        peers = np.array(by_size[match.level, shape, reliefs[still].is_thin], int)
        peers = peers[~np.isin(fields[peers], fields[[moved, still]])]
        peers = peers[np.argsort(np.abs(peers - still), kind="stable")[:_MOST_PEERS]]
        is_comparable = reliefs[still].level == match.level and not (match.degrees and way < 0)
        if not is_comparable or len(set(fields[peers].tolist())) < _CROWD:
            return False
        shift = way * match.shift[0], way * match.shift[1]
        turned = lay(reliefs[moved], match.level, match.frame, match.degrees)
        laid = move(turned, shift)[:rows, :columns]
        bits = np.frombuffer(b"".join(reliefs[at].bits for at in [still, *peers]), np.uint8)
        own, *others = _measure_light_share(bits, laid > 0) - _measure_light_share(bits, laid < 0)
        return len(set(fields[peers][np.array(others) > own / 2].tolist())) >= _CROWD

    return [
        each
        for each in found
        if each.agreement > _STRONG
        or not (
            is_common(each, each.that, each.this, 1) or is_common(each, each.this, each.that, -1)
        )
    ]


def _measure_light_share(bits: NDArray[np.uint8], cells: NDArray[np.bool_]) -> Floats:
    """For each of the reliefs packed end to end in `bits`, the share of `cells` that is light."""
    mask = np.packbits(cells)
    counts = np.bitwise_count(bits.reshape(-1, len(mask)) & mask).sum(axis=1, dtype=np.int32)
    return np.asarray(counts / max(1, np.count_nonzero(cells)))
