"""From a specimen's vectors to its answer. `evaluate` and `predict` both come this way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from microfacies.decisions.beds import make_up
from microfacies.decisions.target import Target
from microfacies.fitting.extract import Extracted
from microfacies.fitting.familiar import Example, Familiar
from microfacies.methods.method import Floats, Predictor


@dataclass(frozen=True)
class Reading:
    """What a fit makes of one specimen, before calibration and the rule."""

    #: One row a view.
    scores: Floats
    doubt: str | None
    unfamiliar: str | None
    nearest: Sequence[Example]


@dataclass(frozen=True)
class Fitted:
    """A fitted method, with what it knows of its training set."""

    predictor: Predictor
    target: Target
    #: None in a model of format 1.
    familiar: Familiar | None
    #: The kinds of light that it was trained under, where all were stated.
    lights: Sequence[str] = ()

    def read(self, items: Sequence[Extracted], vectors: Floats) -> list[Reading]:
        """`vectors` has a row for each view of each item."""
        ends = np.cumsum([len(item.views) for item in items])
        scores = self.predictor.head(vectors)
        measures = self.familiar and self.familiar.measure(vectors)
        readings = []
        for item, end in zip(items, ends, strict=True):
            own = slice(end - len(item.views), end)
            blank = np.array([view.look.is_blank for view in item.views])
            doubt = item.doubt(self.predictor.doubt) or self._light_doubt(item)
            unfamiliar, nearest = None, []
            if blank.all():
                unfamiliar = "it is blank"
            elif self.familiar and measures:
                # At a wrong scale or in another light any rock is strange, and that says why.
                unfamiliar = None if doubt else self.familiar.reason(item.views, measures[0][own])
                nearest = self.familiar.nearest(measures[1][own])
            doubt = doubt or ("one of its views is blank" if blank.any() else None) or self._untried
            # Scores of zero favour no class.
            readings.append(Reading(scores[own] * ~blank[:, None], doubt, unfamiliar, nearest))
        return readings

    @property
    def _untried(self) -> str | None:
        if self.familiar and not (self.familiar.usual.strangeness and self.target.held_out):
            return "the model learnt from too few specimens to know how sure it can be"
        return None

    def _light_doubt(self, item: Extracted) -> str | None:
        for source in item.specimen.sources if self.lights else ():
            if source.light and source.light not in self.lights:
                known = " and ".join(self.lights)
                return f"it was taken in {source.light} light, and the model knows only {known}"
        return None


@dataclass(frozen=True)
class Answer:
    item: Extracted
    target: Target
    #: One row a view.
    estimates: Floats
    pooled: Floats
    #: Of `specimens.csv`.
    columns: dict[str, Any]
    nearest: Sequence[Example]

    @classmethod
    def of(cls, item: Extracted, reading: Reading, target: Target, is_plug: bool) -> "Answer":
        estimates = target.estimates(reading.scores)
        pooled = target.pooled(estimates)
        columns = target.specimen_columns(pooled, len(estimates), reading.doubt)
        if target.names and (is_plug or any(view.is_tile for view in item.views)):
            places = [view.index for view in item.views] if is_plug else None
            columns |= make_up(target.names, estimates, places)
        if reading.unfamiliar:
            columns |= {"status": "unfamiliar", "reason": reading.unfamiliar}
        return cls(item, target, estimates, pooled, columns, reading.nearest)

    @property
    def label(self) -> str:
        return self.item.specimen.label or ""

    @property
    def caveat(self) -> str | None:
        return self.target.caveat(len(self.estimates))


def caveats(reasons: Iterable[str | None], who: str) -> list[str]:
    """A note on the answers whose `caveat` refers them, if there are any."""
    found = list(filter(None, reasons))
    return [f"{who} refers {len(found)} of its answers, because {found[0]}"] if found else []
