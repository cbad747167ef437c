"""From a specimen's vectors to its answer. `evaluate` and `predict` both come this way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from microfacies.arrays import Floats
from microfacies.embedding.extract import Extracted, ViewRecord
from microfacies.fitting.familiar import Example, NoveltyDetector
from microfacies.fitting.magnification import Magnification
from microfacies.methods.method import Predictor
from microfacies.methods.screening import Screen, Shot
from microfacies.readers.synthetic_mark import is_marked
from microfacies.targets.beds import measure_composition
from microfacies.targets.target import Target

SYNTHETIC_NOTICE = (
    "The model learnt from the demo's synthetic rock. Its figures say nothing about real rock, and "
    "it accepts none."
)
_NOT_SYNTHETIC = (
    "the model knows only the demo's synthetic rock, and this is not of it. Train on your own rock"
)


@dataclass(frozen=True)
class Assessment:
    """What a fit makes of one specimen, before calibration and the rule."""

    #: One row a view.
    scores: Floats
    #: Each of these three is a reason not to accept the answer, if there is one. Where the
    #: specimen does not suit the model, as at another scale, no answer is even shown.
    doubt: str | None
    unfamiliar: str | None
    unsuited: str | None
    nearest: Sequence[Example]

    def show(self) -> "Reading":
        """Still referred where it does not suit the model, but with its answer, to be scored."""
        return replace(self, doubt=self.unsuited or self.doubt, unsuited=None)


@dataclass(frozen=True)
class Fitted:
    """A fitted method, with what it knows of its training set."""

    predictor: Predictor
    target: Target
    #: None in a model of format 1.
    familiar: NoveltyDetector | None
    #: The kinds of light that it was trained under, where all were stated.
    lights: Sequence[str] = ()
    #: These two are None in a model that works at a stated scale, and before format 3.
    screen: Screen | None = None
    magnification: Magnification | None = None
    #: Whether it learnt from the demo's rock.
    synthetic: bool = False
    #: A reason to refer every answer.
    doubt: str | None = None

    def read(self, items: Sequence[Extracted], vectors: Floats) -> list[Assessment]:
        """`vectors` has a row for each view of each item."""
        starts = np.cumsum([len(item.views) for item in items])[:-1]
        scores = np.split(self.predictor.head(vectors), starts)
        screened = [
            pick_screened(self.screen, item, own)
            for item, own in zip(items, np.split(vectors, starts), strict=True)
        ]
        measures: Iterable[tuple[Floats, Floats] | None] = [None] * len(items)
        if self.familiar:
            starts = np.cumsum([len(views) for views, _ in screened])[:-1]
            both = self.familiar.measure(np.concatenate([rows for _, rows in screened]))
            measures = zip(np.split(both[0], starts), np.split(both[1], starts), strict=True)
        return [
            self._read_one(*each) for each in zip(items, scores, screened, measures, strict=True)
        ]

    def _read_one(
        self,
        item: Extracted,
        scores: Floats,
        screened: tuple[list[ViewRecord], Floats],
        measures: tuple[Floats, Floats] | None,
    ) -> Assessment:
        blank = np.array([view.look.is_blank for view in item.views])
        scores = scores * ~blank[:, None]  # Scores of zero favour no class.
        if blank.all():
            return Assessment(scores, None, "it is blank", None, [])
        if self.synthetic and not all(is_marked(each.files) for each in item.specimen.sources):
            return Assessment(scores, None, _NOT_SYNTHETIC, _NOT_SYNTHETIC, [])

        magnification, is_settled = self.magnification, True
        unsuited, doubt = item.doubt(self.predictor.doubt), self._light_doubt(item)
        if magnification and not unsuited:
            is_settled, unsuited = magnification.judge_stated(item)
        unfamiliar, nearest = None, []
        if self.familiar and measures:
            nearest = self.familiar.nearest(measures[1])
            # At a wrong scale or in another light any rock is strange, and that says why.
            if not (unsuited or doubt):
                unfamiliar = self.familiar.reason(screened[0], measures[0])
        doubt = doubt or ("one of its views is blank" if blank.any() else None)
        if magnification and not (unsuited or doubt):
            shrunk = np.array([rows[Shot.SHRUNK] for rows in item.screened.values()])
            is_plain, reason = magnification.judge_pixels(screened[1], shrunk)
            # What is stated overrules a slight doubt. It may be a slip, so it overrules no more.
            unsuited, doubt = reason if is_plain else None, None if is_settled else reason
        doubt = doubt or self._untried or self.doubt
        return Assessment(scores, doubt, unfamiliar, unsuited, nearest)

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
    #: Whether no class or number is shown, because the specimen does not suit the model.
    is_withheld: bool = False

    @classmethod
    def of(cls, item: Extracted, reading: Assessment, target: Target, is_plug: bool) -> "Answer":
        estimates = target.estimates(reading.scores)
        pooled = target.pooled(estimates)
        columns = target.specimen_columns(pooled, len(estimates), reading.doubt)
        if target.names and (is_plug or any(view.is_tile for view in item.views)):
            places = [view.index for view in item.views] if is_plug else None
            columns |= measure_composition(target.names, estimates, places)
        if reading.unsuited:
            columns = dict.fromkeys(columns) | {"status": "review", "reason": reading.unsuited}
        if reading.unfamiliar:
            reason = ", and ".join(
                filter(None, dict.fromkeys((reading.unfamiliar, reading.unsuited)))
            )
            columns |= {"status": "unfamiliar", "reason": reason}
        is_withheld = bool(reading.unsuited)
        return cls(item, target, estimates, pooled, columns, reading.nearest, is_withheld)

    @property
    def label(self) -> str:
        return self.item.specimen.label or ""

    @property
    def caveat(self) -> str | None:
        return self.target.caveat(len(self.estimates))


def pick_screened(
    screen: Screen | None, item: Extracted, vectors: Floats
) -> tuple[list[ViewRecord], Floats]:
    """The views by which a specimen is known as familiar, and their vectors.

    `vectors` are the method's own, which serve unless the screen has made others.
    """
    if screen is None or screen.shared:
        return item.views, vectors
    own = [rows[Shot.WHOLE] for rows in item.screened.values()]
    return [item.views[at] for at in item.screened], np.array(own)


def caveats(reasons: Iterable[str | None], who: str) -> list[str]:
    """A note on the answers whose `caveat` refers them, if there are any."""
    found = list(filter(None, reasons))
    return [f"{who} refers {len(found)} of its answers, because {found[0]}"] if found else []
