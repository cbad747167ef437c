"""Whether a specimen was taken at the magnification of the training set.

Stated pixel sizes or objectives settle it. Where there are none, two linear gauges on the screen's
vectors do. Both learn from the training views and their shrunk copies, and read about 0 on rock at
the training magnification and about 1 on rock that is four times off:

- Lower: the view looks like the shrunk copies.
- Higher: the view, once shrunk, looks like the training views. Enlarged copies could not teach
  that, because they are only blurred.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from microfacies.arrays import Floats, Integers
from microfacies.embedding.extract import Extracted, ViewRecord
from microfacies.errors import join_names
from microfacies.methods.ridge import leave_groups_out, standardiser

#: The gauges learn from at most so many views.
MOST_GAUGED = 300
_PENALTY = 0.3
#: No gauge's limit is lower than the first. Another camera can move a gauge up to the second.
_LEAST_LIMIT, _PLAIN = 0.3, 0.45
#: A stated field of view may be so many times wider or narrower than all in training.
_LEEWAY = 1.6
#: An objective counts as learnt where this share of the specimens had it, or this many did.
_ENOUGH_SHARE, _ENOUGH = 0.15, 10
_REMEDY = "Retake it, or train again with some like it"


@dataclass(frozen=True)
class Magnification:
    #: The objectives that it learnt from; none where many training images stated none.
    objectives: Sequence[float]
    #: The narrowest and the widest field of view, where every training view had a pixel size.
    widths_um: Sequence[float]
    #: For the lower gauge and the higher: the limit on one view, and on the mean of several. None
    #: where there were too few specimens to tell.
    limits: Sequence[Sequence[float]]
    #: A row for each gauge: its weights, then its bias.
    gauges: Floats

    def judge_stated(self, item: Extracted) -> tuple[bool, str | None]:
        """Whether what is stated of a specimen settles it, and why it does not suit, if so."""
        widths = _measure_widths_um(item.views)
        if self.widths_um and widths:
            low, high = self.widths_um
            odd = [width for width in widths if not low / _LEEWAY <= width <= high * _LEEWAY]
            known = " to ".join(dict.fromkeys(f"{each / 1000:.2g}" for each in (low, high)))
            return True, _word_refusal(f"{odd[0] / 1000:.2g} mm across", f"{known} mm") if odd else None
        stated = [source.objective for source in item.specimen.sources]
        if not self.objectives:
            return False, None
        if others := [each for each in stated if each and each not in self.objectives]:
            return True, _word_refusal(name_objectives(others), name_objectives(self.objectives))
        return all(stated), None

    def judge_pixels(self, whole: Floats, shrunk: Floats) -> tuple[bool, str | None]:
        """Whether views with these vectors plainly are at another magnification; why they may be.

        A specimen may mix objectives, so a third of its views are enough, if they are far off.
        """
        over = []
        for word, vectors, gauge, (single, pooled) in zip(
            ("lower", "higher"), (whole, shrunk), self.gauges, self.limits, strict=False
        ):
            if not len(vectors):
                continue
            readings = np.sort(vectors[:, : len(gauge) - 1] @ gauge[:-1] + gauge[-1])
            third, mean = readings[-math.ceil(len(readings) / 3)], readings.mean()
            over += [(third, word)] * bool(third > single)
            limit = pooled if len(readings) > 1 else (single + pooled) / 2
            over += [(mean, word)] * bool(mean > limit)
        if not over:
            return False, None
        reading, word = max(over)
        verb = "looks" if reading > _PLAIN else "may have been"
        reason = f"it {verb} taken at a {word} magnification than the model knows. {_REMEDY}"
        return bool(reading > _PLAIN), reason


def fit_magnification(
    items: Sequence[Extracted], lower: Floats, higher: Floats, groups: Integers
) -> Magnification:
    """From the training specimens, and each gauge's examples as (views, copies, vector).

    A view's first two copies should read 0 and the rest 1. `groups` has each view's specimen.
    """
    stated = [{source.objective for source in item.specimen.sources} for item in items]
    counts = Counter(objective for each in stated for objective in each)
    enough = min(_ENOUGH, _ENOUGH_SHARE * len(items), max(counts.values()))
    learnt = [objective for objective, count in counts.items() if count >= enough]
    objectives = [] if None in learnt else list(filter(None, learnt))
    widths = _measure_widths_um([view for item in items for view in item.views])
    gauges, limits = zip(*(_fit_gauge(copies, groups) for copies in (lower, higher)), strict=True)
    return Magnification(
        sorted(objectives),
        [min(widths), max(widths)] if widths else [],
        limits if len(np.unique(groups)) >= 4 else [],
        np.array(gauges, np.float32),
    )


def name_objectives(objectives: Iterable[float]) -> str:
    """Such as "2.5X, 10X"."""
    return join_names(f"{each:g}X" for each in sorted(set(objectives)))


def _word_refusal(found: str, known: str) -> str:
    return f"its magnification ({found}) is not one that the model knows ({known}). {_REMEDY}"


def _measure_widths_um(views: Sequence[ViewRecord]) -> list[float]:
    """The side of a square of each view's area; none unless all have a pixel size."""
    widths = [math.sqrt(math.prod(view.box[2:])) * (view.pixel_size_um or 0) for view in views]
    return widths if all(widths) else []


def _fit_gauge(copies: Floats, groups: Integers) -> tuple[Floats, list[float]]:
    """A ridge regression, and limits above what nearly all held-out training views read."""
    count = copies.shape[1]
    rows: Floats = copies.reshape(-1, copies.shape[2]).astype(np.float32)
    centre, spread = standardiser(rows)
    rows = (rows - centre) / spread
    wanted = np.tile(np.arange(count) >= 2, len(copies)).astype(np.float32)
    # The copies that should read 1 together weigh as much as the two that should read 0.
    penalties = _PENALTY * np.where(wanted, (count - 2) / 2, 1)
    duals, held_out = leave_groups_out(
        rows @ rows.T + 1, wanted[:, None], np.repeat(groups, count), penalties
    )
    weights = rows.T @ duals[:, 0] / spread
    readings, specimens = held_out[::count, 0], np.unique(groups)
    means = [readings[groups == each][:3].mean() for each in specimens]
    highs = np.quantile(readings, 0.98), np.quantile(means, 0.96)
    limits = [max(float(high) * (1.15 + 3 / len(specimens)), _LEAST_LIMIT) for high in highs]
    return np.append(weights, duals.sum() - centre @ weights), limits
