"""The thin-section paper's method: 23 features, 13 principal components, 9 hidden neurons."""

import math
from collections.abc import Sequence
from operator import itemgetter

import cv2
import numpy as np

from microfacies.arrays import Floats
from microfacies.embedding.extract import Step
from microfacies.methods.features import NAMES, TOTALS, grey_of, measure
from microfacies.methods.method import Examples, Method, Parts, Predictor
from microfacies.methods.perceptron import Perceptron, fit_perceptron
from microfacies.options import MethodOptions
from microfacies.runtime.progress import Progress
from microfacies.runtime.resources import Runtime
from microfacies.runtime.workstore import digest
from microfacies.views.view import Extent, View, resize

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


def create(
    name: str, options: MethodOptions, progress: Progress, extents: Sequence[Extent]
) -> Method:
    def fit(training: Examples, validation: Examples | None, seed: int, _: Runtime) -> Predictor:
        perceptron, history = fit_perceptron(training, validation, options, seed)
        return restore(Parts({"history": history}, arrays=vars(perceptron)))

    prepare = Step(digest("turned-1", _KEY), prepare_features)
    how = options["max_epochs"], options["batch_size"], options["patience"]
    return Method(digest("mlp-2", prepare.key, how), prepare, fit, PAPER_PIXELS)


def restore(parts: Parts) -> Predictor:
    return Predictor(parts, Step(_KEY, _encode), itemgetter(0), Perceptron(**parts.arrays))


def _encode(view: View) -> Floats:
    return np.asarray(prepare_features(view)[0])
