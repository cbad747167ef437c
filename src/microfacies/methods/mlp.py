"""The thin-section paper's method: 23 features, 13 principal components, 9 hidden neurons."""

import math
from dataclasses import asdict, dataclass

import cv2
import numpy as np

from microfacies.arrays import Floats
from microfacies.embedding.step import Step
from microfacies.methods.features import NAMES, TOTALS, grey_of, measure
from microfacies.methods.method import Examples, Method, Parts, Predictor
from microfacies.methods.perceptron import Perceptron, fit_perceptron
from microfacies.options import MethodOptions
from microfacies.runtime.progress import Progress
from microfacies.runtime.resources import Runtime
from microfacies.runtime.workstore import digest
from microfacies.views.view import View, resize

#: The counts, and the limits of 100, 150 and 1,000 pixels, belong to the paper's image size.
PAPER_PIXELS = 680 * 700
_KEY = "features-2"


def prepare_features(view: View) -> Floats:
    """Give two rows of features: the view's, and those of its turned copy.

    Features 1 to 7 are given as square roots and the rest as log(1 + n), because one area may be a
    thousand times another, and would take over the standardised scale.

    The two rows stand for all eight flips and turns. A flip changes no feature, but for ties
    between equal gradients or areas, and a quarter turn only makes each area's length its height.
    """
    rows, columns = view.pixels.shape[:2]
    zoom = math.sqrt(PAPER_PIXELS / (rows * columns))
    size = max(1, round(columns * zoom)), max(1, round(rows * zoom))
    # A pixel that is partly made of masked ones is masked too.
    mask = None if view.mask is None else resize(view.mask * np.uint8(255), *size) == 255
    grey = grey_of(view)
    if zoom > 1:  # A softer enlargement would take weak edges under Canny's fixed thresholds.
        grey = np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_LANCZOS4), np.uint8)
    found = measure(resize(grey, *size), mask)
    upright = found.features
    if mask is not None and (rock := np.count_nonzero(mask)):
        # Or the size of a scale bar would show in every total.
        upright |= {name: upright[name] * mask.size / rock for name in TOTALS}
    heights = {f"length_{n}": len(area.inside) for n, area in enumerate(found.largest, start=1)}
    vectors = np.array([[each[name] for name in NAMES] for each in (upright, upright | heights)])
    whole, areas = np.hsplit(vectors, [NAMES.index("area_1")])
    return np.hstack([np.sqrt(whole), np.log1p(areas)]).astype(np.float32)


@dataclass(frozen=True)
class MlpPredictor(Predictor):
    perceptron: Perceptron

    @property
    def encode(self) -> Step:
        return Step(_KEY, lambda view: self.encode_prepared(prepare_features(view)))

    def encode_prepared(self, prepared: Floats) -> Floats:
        return np.asarray(prepared[0])

    def head(self, vectors: Floats) -> Floats:
        return self.perceptron(vectors)

    def parts(self) -> Parts:
        return Parts({"history": dict(self.history)}, arrays=asdict(self.perceptron))


@dataclass(frozen=True)
class Mlp(Method):
    options: MethodOptions
    least_pixels = PAPER_PIXELS

    @property
    def key(self) -> str:
        how = (self.options["max_epochs"], self.options["batch_size"], self.options["patience"])
        return digest("mlp-2", self.prepare.key, how)

    @property
    def prepare(self) -> Step:
        return Step(digest("turned-1", _KEY), prepare_features)

    def fit(
        self, training: Examples, validation: Examples | None, seed: int, runtime: Runtime
    ) -> MlpPredictor:
        perceptron, history = fit_perceptron(training, validation, self.options, seed)
        return MlpPredictor(perceptron, history=history)


def create(name: str, options: MethodOptions, progress: Progress) -> Mlp:
    return Mlp(options)


def restore(parts: Parts) -> MlpPredictor:
    return MlpPredictor(Perceptron(**parts.arrays), history=parts.settings["history"])
