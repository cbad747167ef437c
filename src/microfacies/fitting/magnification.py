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
from typing import Any, NamedTuple

import numpy as np

from microfacies.arrays import Floats, Integers
from microfacies.embedding.extract import Extracted, ViewRecord
from microfacies.embedding.neighbours import fit_scaling
from microfacies.embedding.screen import ScreenRow
from microfacies.errors import join_names
from microfacies.methods.ridge import leave_groups_out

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


class Doubt(NamedTuple):
    """A reason to refer an answer."""

    reason: str
    #: Whether the specimen so plainly does not suit the model that no answer is even shown.
    withholds: bool = False


@dataclass(frozen=True)
class Magnification:
    """What a model knows of the magnification of its training set."""

    #: The objectives that it learnt from; none where many training images stated none.
    objectives: Sequence[float]
    #: The narrowest and the widest field of view, where every training view had a pixel size.
    widths_um: Sequence[float]
    #: For the lower gauge and the higher: the limit on one view, and on the mean of several. None
    #: where there were too few specimens to tell.
    limits: Sequence[tuple[float, float]]
    #: An array with a row for each gauge: its weights, then its bias.
    gauges: Any

    def check_stated(self, item: Extracted) -> Doubt | None:
        """Object where a specimen's pixel size or objective is not that of the training set."""
        if self.widths_um and (widths := _measure_widths_um(item.views)):
            low, high = self.widths_um
            odd = [width for width in widths if not low / _LEEWAY <= width <= high * _LEEWAY]
            known = " to ".join(dict.fromkeys(f"{each / 1000:.2g}" for each in (low, high)))
            return _refuse(f"{odd[0] / 1000:.2g} mm across", f"{known} mm") if odd else None
        stated = [source.objective for source in item.specimen.sources]
        if self.objectives and (others := set(filter(None, stated)) - set(self.objectives)):
            return _refuse(name_objectives(others), name_objectives(self.objectives))
        return None

    def check_pixels(self, item: Extracted, whole: Floats) -> Doubt | None:
        """Object where a specimen looks taken at another magnification.

        `whole` has the vectors of its screened views. A specimen may mix objectives, so a third of
        its views are enough, if they are far off.
        """
        shrunk = np.array([rows[ScreenRow.SHRUNK] for rows in item.screened.values()])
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
        reading, word = max(over, default=(0, ""))
        is_plain = bool(reading > _PLAIN)
        # What is stated overrules a slight doubt. It may be a slip, so it overrules no more.
        if not over or (self._is_stated(item) and not is_plain):
            return None
        verb = "looks" if is_plain else "may have been"
        reason = f"it {verb} taken at a {word} magnification than the model knows. {_REMEDY}"
        return Doubt(reason, withholds=is_plain)

    def _is_stated(self, item: Extracted) -> bool:
        """Whether both the model and all of a specimen have pixel sizes, or objectives."""
        has_objectives = self.objectives and all(s.objective for s in item.specimen.sources)
        return bool(has_objectives or (self.widths_um and _measure_widths_um(item.views)))


def fit_magnification(
    items: Sequence[Extracted], lower: Floats, higher: Floats, groups: Integers
) -> Magnification:
    """Fit to the training specimens, and to each gauge's examples as (views, copies, vector).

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
    """List objectives for a message.

    >>> name_objectives([10, 2.5, 10])
    '2.5X, 10X'
    """
    return join_names(f"{each:g}X" for each in sorted(set(objectives)))


def _refuse(found: str, known: str) -> Doubt:
    reason = f"its magnification ({found}) is not one that the model knows ({known}). {_REMEDY}"
    return Doubt(reason, withholds=True)


def _measure_widths_um(views: Sequence[ViewRecord]) -> list[float]:
    """The side of a square of each view's area; none unless all have a pixel size."""
    widths = [math.sqrt(math.prod(view.box[2:])) * (view.pixel_size_um or 0) for view in views]
    return widths if all(widths) else []


def _fit_gauge(copies: Floats, groups: Integers) -> tuple[Floats, tuple[float, float]]:
    """A ridge regression, and limits above what nearly all held-out training views read."""
    count = copies.shape[1]
    rows: Floats = copies.reshape(-1, copies.shape[2]).astype(np.float32)
    centre, spread = fit_scaling(rows)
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
    single, pooled = (max(float(h) * (1.15 + 3 / len(specimens)), _LEAST_LIMIT) for h in highs)
    return np.append(weights, duals.sum() - centre @ weights), (single, pooled)
