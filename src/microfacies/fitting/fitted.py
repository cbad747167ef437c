"""From a specimen's vectors to its answer. `evaluate` and `predict` both come this way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from microfacies.arrays import Floats
from microfacies.catalog.specimen import Kind
from microfacies.embedding.extract import Extracted
from microfacies.embedding.screen import Screen, ScreenRow
from microfacies.fitting.magnification import Doubt, Magnification
from microfacies.fitting.novelty import ExampleView, Novelty, NoveltyDetector, Screened
from microfacies.methods.method import Predictor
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


class Assessment(NamedTuple):
    """What a fit makes of one specimen, before calibration and the rule."""

    #: One row a view.
    scores: Floats
    doubt: Doubt | None
    #: Why it is unlike the training set, if it is.
    unfamiliar: str | None
    nearest: Sequence[ExampleView]


@dataclass(frozen=True)
class Fitted:
    """A fitted method, with what it knows of its training set."""

    predictor: Predictor
    target: Target
    #: Only an outdated model has none.
    novelty: NoveltyDetector | None
    #: The kinds of light that it was trained under, where all were stated.
    lights: Sequence[str] = ()
    #: These two are None in a model that works at a stated scale, or that is outdated.
    screen: Screen | None = None
    magnification: Magnification | None = None
    #: Whether it learnt from the demo's rock.
    synthetic: bool = False
    #: A reason to refer every answer.
    doubt: str | None = None

    def assess(self, items: Sequence[Extracted], vectors: Floats) -> list[Assessment]:
        """Score and screen the specimens. `vectors` has a row for each view of each."""
        starts = np.cumsum([len(item.views) for item in items])[:-1]
        scores = np.split(self.predictor.head(vectors), starts)
        screened = list(map(self._pick_screened, items, np.split(vectors, starts)))
        novelties = self.novelty.assess(screened) if self.novelty else [(None, [])] * len(items)
        whole = (rows for _, rows in screened)
        return list(map(self._assess_one, items, scores, whole, novelties))

    def _assess_one(
        self, item: Extracted, scores: Floats, whole: Floats, novelty: Novelty
    ) -> Assessment:
        unfamiliar, nearest = novelty
        scores = scores * ~item.blanks[:, None]  # Scores of zero favour no class.
        if item.blanks.all():
            return Assessment(scores, None, "it is blank", [])
        if self.synthetic and not all(is_marked(each.files) for each in item.specimen.sources):
            return Assessment(scores, Doubt(_NOT_SYNTHETIC, withholds=True), _NOT_SYNTHETIC, [])
        if doubt := self._check_stated(item):
            # At a wrong scale or in another light any rock is strange, and that says why.
            return Assessment(scores, doubt, None, nearest)
        if item.blanks.any():
            doubt = Doubt("one of its views is blank")
        elif self.magnification:
            doubt = self.magnification.check_pixels(item, whole)
        return Assessment(scores, doubt or self._check_self(), unfamiliar, nearest)

    def _check_stated(self, item: Extracted) -> Doubt | None:
        """Object where the scale, objective or light that a specimen states does not suit."""
        if (own := self.predictor.embedding) and (reason := own.find_doubt(item.views)):
            return Doubt(reason, withholds=True)
        if self.magnification and (doubt := self.magnification.check_stated(item)):
            return doubt
        for light in (source.light for source in item.specimen.sources if self.lights):
            if light and light not in self.lights:
                known = " and ".join(self.lights)
                return Doubt(f"it was taken in {light} light, and the model knows only {known}")
        return None

    def _check_self(self) -> Doubt | None:
        """Object where the model can be trusted on no specimen."""
        if self.novelty and not (self.novelty.usual.strangeness and self.target.specimens):
            return Doubt("the model learnt from too few specimens to know how sure it can be")
        return Doubt(self.doubt) if self.doubt else None

    def _pick_screened(self, item: Extracted, vectors: Floats) -> Screened:
        """The method's own `vectors` serve, unless the screen has made others."""
        if self.screen is None or self.screen.shared:
            return item.views, vectors
        own = [rows[ScreenRow.WHOLE] for rows in item.screened.values()]
        return [item.views[at] for at in item.screened], np.array(own)


@dataclass(frozen=True)
class Answer:
    """A specimen's class or number, with its status."""

    item: Extracted
    target: Target
    #: One row a view.
    estimates: Floats
    pooled: Floats
    #: Of `specimens.csv`.
    columns: dict[str, Any]
    nearest: Sequence[ExampleView]
    #: Whether no class or number is shown, because the specimen does not suit the model.
    is_withheld: bool = False

    @classmethod
    def of(
        cls, item: Extracted, assessment: Assessment, target: Target, kind: Kind, scoring: bool
    ) -> "Answer":
        """For `scoring`, a specimen that does not suit the model is referred with its answer."""
        estimates = target.estimate(assessment.scores)
        pooled, (doubt, withholds) = target.pool(estimates), assessment.doubt or (None, False)
        columns = target.specimen_columns(pooled, len(estimates), doubt)
        if target.names and (kind == "ct" or any(view.is_tile for view in item.views)):
            slices = [view.index for view in item.views] if kind == "ct" else None
            columns |= measure_composition(target.names, estimates, slices)
        if is_withheld := withholds and not scoring:
            columns = dict.fromkeys(columns) | {"status": "review", "reason": doubt}
        if assessment.unfamiliar:
            both = (assessment.unfamiliar, doubt if is_withheld else None)
            reasons = dict.fromkeys(filter(None, both))
            columns |= {"status": "unfamiliar", "reason": ", and ".join(reasons)}
        return cls(item, target, estimates, pooled, columns, assessment.nearest, is_withheld)

    @property
    def label(self) -> str:
        return self.item.specimen.label or ""

    @property
    def is_transitional(self) -> bool:
        return self.target.is_transitional(self.label)

    @property
    def caveat(self) -> str | None:
        return self.target.find_caveat(len(self.estimates))


def word_caveats(reasons: Iterable[str | None], who: str) -> list[str]:
    """A note on the answers whose `caveat` refers them, if there are any."""
    found = list(filter(None, reasons))
    return [f"{who} refers {len(found)} of its answers, because {found[0]}"] if found else []
