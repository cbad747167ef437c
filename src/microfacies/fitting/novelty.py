"""What the training rock is like: to know another rock, and to find the nearest examples.

A view's strangeness is the part of its vector that the training vectors cannot span: the
predictive deviation of a Gaussian process with a linear kernel. The limit comes from training
views, each measured with its own specimen left out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Floats, Integers
from microfacies.embedding.extract import ViewRecord
from microfacies.embedding.neighbours import fit_scaling
from microfacies.methods.ridge import invert_cholesky, sample_groups

#: A model keeps the vectors of at most so many views, and spans its space with fewer still.
MOST_EXAMPLES = 2000
_MOST_ANCHORS = 600
_PENALTY = 0.1
_NEAREST = 3
#: The views by which a specimen is screened, and their vectors.
Screened = tuple[Sequence[ViewRecord], Floats]
#: Why a specimen is unfamiliar, if it is, and its nearest training views.
Novelty = tuple[str | None, list["ExampleView"]]


class ExampleView(TypedDict):
    """A reference to a training view."""

    specimen: str
    label: str
    path: str
    index: int
    box: Sequence[int]


def name_example(example: ExampleView) -> str:
    """An example's name in the results: the path, then the number of a slice or tile."""
    return f"{example['path']}#{example['index']}" if example["index"] else example["path"]


@dataclass(frozen=True)
class TrainingRanges:
    """The ends of the training views' ranges."""

    #: None where there were too few specimens to tell.
    strangeness: float | None
    sharpness: float
    side: int
    colour: tuple[float, float]


@dataclass(frozen=True)
class NoveltyDetector:
    """Holds the vectors of training views, to compare new views with."""

    examples: Sequence[ExampleView]
    usual: TrainingRanges
    #: `centre`, `spread`, the examples' standardised `vectors`, the `anchors` among them, and the
    #: `whitener`, which is the inverse of the Cholesky factor of the anchors' kernel.
    arrays: Mapping[str, NDArray[Any]]

    @cached_property
    def _vectors(self) -> tuple[Floats, Floats]:
        vectors = self.arrays["vectors"].astype(np.float32)
        return vectors, np.einsum("ij,ij->i", vectors, vectors)

    def assess(self, specimens: Sequence[Screened]) -> list[Novelty]:
        """Compare each specimen with the training set. Many at once are quicker."""
        views, vectors = zip(*specimens, strict=True)
        starts = np.cumsum([len(each) for each in views])[:-1]
        strangeness, distances = (np.split(m, starts) for m in self.measure(np.vstack(vectors)))
        reasons = map(self._find_reason, views, strangeness)
        return list(zip(reasons, map(self._find_nearest, distances), strict=True))

    def measure(self, vectors: Floats) -> tuple[Floats, Floats]:
        """Each row's strangeness, and its squared distance to each example."""
        arrays, (known, known_lengths) = self.arrays, self._vectors
        rows = (vectors.astype(np.float32) - arrays["centre"]) / arrays["spread"]
        lengths, products = np.einsum("ij,ij->i", rows, rows), rows @ known.T
        spanned = products[:, arrays["anchors"]] @ arrays["whitener"].T
        strangeness = np.sqrt((lengths - np.einsum("ij,ij->i", spanned, spanned)).clip(min=0))
        return strangeness, lengths[:, None] + known_lengths - 2 * products

    def _find_nearest(self, distances: Floats) -> list[ExampleView]:
        """The closest view of each of the three closest specimens."""
        found: dict[str, ExampleView] = {}
        for at in np.argsort(distances.min(axis=0), kind="stable"):
            found.setdefault(self.examples[at]["specimen"], self.examples[at])
            if len(found) == _NEAREST:
                break
        return list(found.values())

    def _find_reason(self, views: Sequence[ViewRecord], strangeness: Floats) -> str | None:
        """Why a specimen is unlike the training set, where most of its views are."""
        usual = self.usual
        measures = [
            (each, min(view.box[2:]), view.look.sharpness, view.look.colour)
            for view, each in zip(views, strangeness.tolist(), strict=True)
        ]
        distance, side, sharpness, colour = map(median, zip(*measures, strict=True))
        is_far = usual.strangeness is not None and distance > usual.strangeness
        if side < usual.side / 4:
            return f"it is {side:.0f} pixels across, and no training view was under {usual.side}"
        if colour < 0.25 and usual.colour[0] > 3:
            return "it is grey, and the training images were in colour: is it another kind of scan?"
        if sharpness < usual.sharpness * (0.6 if is_far else 0.25):
            return "it is blurred, or far smoother than any training view"
        if not (is_far and usual.strangeness):
            return None
        if colour > 3 and usual.colour[1] < 0.25:
            return "it is in colour, and the training images were grey: is it another kind of scan?"
        return (
            f"it is unlike the training rock ({distance / usual.strangeness:.1f} times the limit)"
        )


def fit_novelty(
    vectors: Floats, views: Sequence[ViewRecord], examples: Sequence[ExampleView], groups: Integers
) -> NoveltyDetector:
    """Fit to training views, each with its vector, its reference and its group."""
    rows = vectors.astype(np.float32)
    centre, spread = fit_scaling(rows)
    stored = ((rows - centre) / spread).astype(np.float16)
    anchors = sample_groups(groups, _MOST_ANCHORS, 0)
    basis, groups = stored[anchors].astype(np.float64), groups[anchors]
    whitener = invert_cholesky(basis @ basis.T, _PENALTY)
    sharpness, colour = np.array([view.look[1:] for view in views]).T
    usual = TrainingRanges(
        _choose_limit(whitener, groups),
        float(np.quantile(sharpness, 0.02)),
        min(min(view.box[2:]) for view in views),
        (float(colour.min()), float(colour.max())),
    )
    arrays = {"centre": centre, "spread": spread, "vectors": stored, "anchors": anchors}
    return NoveltyDetector(examples, usual, arrays | {"whitener": whitener.astype(np.float32)})


def _choose_limit(whitener: Floats, groups: Integers) -> float | None:
    """A little above the 95th percentile of held-out strangeness, and more with few specimens."""
    distinct = np.unique(groups)
    if len(distinct) < 4:
        return None
    blocks = (whitener[:, groups == group] for group in distinct)
    variances = np.concatenate([np.linalg.inv(block.T @ block).diagonal() for block in blocks])
    middle, high = np.quantile(np.sqrt((variances - _PENALTY).clip(min=0)), [0.5, 0.95])
    return float(max(1.15 * high, 1.4 * middle, 1e-3) * (1 + 3 / len(distinct)))
