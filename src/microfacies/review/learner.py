"""Which specimens to ask about: first a spread of the collection, then the least sure.

The head is the texture method's own, on a bounded number of rows, so that a refit takes well
under a second however many specimens there are. The saved model is fitted on everything.
"""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from microfacies.arrays import Floats, Integers
from microfacies.catalog.specimen import Kind
from microfacies.embedding.extract import Extracted
from microfacies.embedding.groups import Grouping, group_specimens, recall_likeness
from microfacies.embedding.neighbours import Neighbours
from microfacies.embedding.prepared import PreparedRows
from microfacies.methods.method import Examples
from microfacies.methods.ridge import fit_ridge, sample_groups
from microfacies.runtime.workstore import WorkStore
from microfacies.targets.classes import Classes
from microfacies.targets.dunham import sort_classes
from microfacies.targets.metrics import score_classes

#: This many labels come from the spread before the head chooses.
SPREAD = 12
_MOST_ROWS = 1000
#: The head is run on at most this many views of a specimen, and fewer in a large collection.
_MOST_VIEWS, _MOST_VIEWS_IN_ALL = 12, 4000


@dataclass(frozen=True)
class Lesson:
    """What the labels so far have taught."""

    order: list[int]
    spreading: bool
    #: These three are None until two classes have a specimen each.
    target: Classes | None = None
    #: A row for each specimen. Where it was fitted on, that is from a fit without its group.
    probabilities: Floats | None = None
    score: dict[str, Any] | None = None


class Learner:
    """`items` hold the texture method's prepared views. Specimens go by their place in it."""

    def __init__(self, items: Sequence[Extracted], kind: Kind, seed: int = 0) -> None:
        most = max(1, min(_MOST_VIEWS, _MOST_VIEWS_IN_ALL // len(items)))
        self._items = [_keep_some_views(item, most) for item in items]
        self._kind: Kind = kind
        self._seed = seed
        # Once, since it would take longer than each refit.
        with closing(WorkStore()) as store:
            self._likeness = recall_likeness(self._items, store)
        self._owners = np.repeat(np.arange(len(items)), [len(i.views) for i in self._items])
        self._prepared = [PreparedRows(array) for item in self._items for array in item.arrays]
        self._vectors = np.array([rows.view for rows in self._prepared], np.float32)
        self.neighbours = Neighbours.of(self._items, seed)
        self._spread = self.neighbours.spread(SPREAD)

    def learn(self, labels: Mapping[int, str]) -> Lesson:
        """Fit the head to `labels`, and order the specimens by how much each would teach it."""
        names = sort_classes(labels.values())
        if len(names) < 2:
            return Lesson(self._spread, True)
        target = Classes(names)
        chosen, grouping = self._choose_views(labels)
        owners = self._owners[chosen]
        groups = grouping.groups[np.unique(owners, return_inverse=True)[1]]
        # With many views, each can do without its relit copies.
        inputs = [self._prepared[at].limit_copies(_MOST_ROWS // len(chosen)) for at in chosen]
        targets = target.encode_labels([labels[at] for at in owners])
        examples = Examples(inputs, targets, groups, target.measure_loss)
        head, held_out = fit_ridge(examples, self._seed, _MOST_ROWS)

        others = np.flatnonzero(~np.isin(self._owners, owners))
        scores = np.concatenate([held_out, head(self._vectors[others])])
        sums = np.zeros((len(self._items), len(names)))
        np.add.at(sums, self._owners[np.concatenate([chosen, others])], target.estimate(scores))
        probabilities = sums / sums.sum(axis=1, keepdims=True)

        fitted = np.unique(owners)
        truth = target.number_labels([labels[at] for at in fitted])
        score = _score(names, truth, probabilities[fitted].argmax(axis=1), grouping)
        if len(labels) < SPREAD:
            return Lesson(self._spread, True, target, probabilities, score)
        top = np.sort(probabilities, axis=1)
        order = np.argsort(top[:, -1] - top[:, -2], kind="stable").tolist()
        return Lesson(order, False, target, probabilities, score)

    def _choose_views(self, labels: Mapping[int, str]) -> tuple[Integers, Grouping]:
        """The views to fit on, and their specimens' groups by the rule that `train` uses."""
        places = np.array(sorted(labels))
        # Taken from each class in turn, so that a rare one is never dropped.
        kinds = np.unique([labels[at] for at in places], return_inverse=True)[1]
        places = places[sample_groups(kinds, _MOST_ROWS, self._seed)]
        views = np.flatnonzero(np.isin(self._owners, places))
        chosen = views[sample_groups(self._owners[views], _MOST_ROWS, self._seed)]
        starts = np.searchsorted(self._owners, places)
        owns = np.split(chosen, np.searchsorted(chosen, starts[1:]))
        items = []
        for at, start, own in zip(places, starts, owns, strict=True):
            item = self._items[at]
            specimen = replace(item.specimen, label=labels[at])
            items.append(Extracted(specimen, [item.views[view] for view in own - start]))
        return chosen, group_specimens(
            items, self._kind, likeness=self._likeness.select(places.tolist())
        )


def _score(
    names: Sequence[str], truth: Integers, answers: Integers, grouping: Grouping
) -> dict[str, Any]:
    """The out-of-fold accuracy, once two classes each have specimens in two groups."""
    groups = grouping.groups
    if sum(len(np.unique(groups[truth == code])) > 1 for code in range(len(names))) < 2:
        return {"count": 0}
    figures = score_classes(names, truth, answers, groups)
    return {
        "count": len(truth),
        "accuracy": figures["accuracy"],
        "interval": figures["accuracy_interval"],
        "rule": grouping.rule,
    }


def _keep_some_views(item: Extracted, most: int) -> Extracted:
    """The specimen with at most `most` of its views, evenly spaced."""
    count = min(most, len(item.views))
    kept = ((np.arange(count) + 0.5) * len(item.views) / count).astype(int)
    return replace(
        item, views=[item.views[at] for at in kept], arrays=[item.arrays[at] for at in kept]
    )
