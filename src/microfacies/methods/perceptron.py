"""Standardise, project on principal components, and fit one hidden layer, all in NumPy."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from microfacies.arrays import Floats
from microfacies.methods.method import Examples
from microfacies.options import MethodOptions

COMPONENTS, HIDDEN = 13, 9
CHECK_EVERY = 20
#: Nine neurons settle badly from some starts.
_STARTS = 4
_RATE, _DECAY = 0.03, 0.015
#: The weights that are checked and kept are the mean over about this many steps.
_AVERAGED_STEPS = 100
#: A batch grows so that an epoch has at most this many, or a core's slices would take minutes.
_MOST_BATCHES = 64


@dataclass(frozen=True)
class Perceptron:
    """Rows of features to rows of scores."""

    mean: Floats
    #: (features, components). It both standardises and projects.
    projection: Floats
    #: The weights of each layer, with its biases as the last row.
    hidden: Floats
    output: Floats

    def __call__(self, vectors: Floats) -> Floats:
        components = (vectors - self.mean) @ self.projection
        return _run_layer(_run_layer(components, self.hidden).clip(min=0), self.output)


def fit_perceptron(
    training: Examples, validation: Examples | None, options: MethodOptions, seed: int
) -> tuple[Perceptron, dict[str, list[float]]]:
    """Give the network with the least validation loss over a few random starts, and its curves.

    Each input has a row for the view and one for each copy. The copies are only learnt from. With
    no `validation`, every start runs to its last epoch, and the least training loss wins. The
    patience counts checks, not epochs.
    """
    copies = np.array(training.inputs, np.float64)
    vectors = copies.reshape(-1, copies.shape[2])
    targets = np.repeat(training.targets, copies.shape[1], axis=0)
    mean, projection = _find_axes(vectors)
    inputs = (vectors - mean) @ projection
    rng = np.random.default_rng(seed)
    batches = min(math.ceil(len(inputs) / options["batch_size"]), _MOST_BATCHES)

    def start() -> tuple[float, Perceptron, dict[str, list[float]]]:
        descent = _Descent(inputs.shape[1], targets.shape[1], rng)
        history: defaultdict[str, list[float]] = defaultdict(list)
        networks: list[Perceptron] = []
        losses = history["validation_loss" if validation else "training_loss"]
        for epoch in range(1, options["max_epochs"] + 1):
            for rows in np.array_split(rng.permutation(len(inputs)), batches):
                descent.step(inputs[rows], targets[rows])
            if epoch % CHECK_EVERY and epoch < options["max_epochs"]:
                continue
            networks.append(now := Perceptron(mean, projection, *descent.copy_averaged()))
            figures = {"epoch": epoch, "training_loss": training.loss(now(vectors), targets)}
            if validation:
                figures |= validation.validate(now(np.array(validation.inputs)[:, 0]))
            for name, figure in figures.items():
                history[name].append(figure)
            best = int(np.argmin(losses)) if validation else len(losses) - 1
            if len(losses) - 1 - best >= options["patience"]:
                break
        return losses[best], networks[best], {name: history[name] for name in figures}

    return min((start() for _ in range(_STARTS)), key=lambda outcome: outcome[0])[1:]


def _find_axes(vectors: Floats) -> tuple[Floats, Floats]:
    """Find the mean, and the projection of standardised features on up to 13 principal axes."""
    mean, deviation = vectors.mean(axis=0), vectors.std(axis=0)
    # A feature that never varied can teach nothing, whatever it is later.
    scale = np.divide(1, deviation, out=np.zeros_like(mean), where=deviation > 1e-9)
    _, spreads, axes = np.linalg.svd((vectors - mean) * scale, full_matrices=False)
    rank = np.count_nonzero(spreads > 1e-5 * spreads[0])
    return mean, scale[:, None] * axes[: min(COMPONENTS, int(rank))].T


def _run_layer(inputs: Floats, weights: Floats) -> Floats:
    return np.asarray(inputs @ weights[:-1] + weights[-1])


class _Descent:
    """Adam on the cross-entropy, or on the squared error of a single output.

    Long steps under weight decay leave a poor start behind, and averaging takes out their noise.
    """

    def __init__(self, components: int, outputs: int, rng: np.random.Generator) -> None:
        self._cut = (components + 1) * HIDDEN
        self._weights = rng.normal(0, 0.1, self._cut + (HIDDEN + 1) * outputs)
        self._averaged, self._mean, self._square = np.zeros((3, len(self._weights)))
        self._steps = 0

    def copy_averaged(self) -> tuple[Floats, Floats]:
        return self._split_layers(self._averaged.copy())

    def _split_layers(self, weights: Floats) -> tuple[Floats, Floats]:
        """Part the two layers, which lie in one array so that a step updates them at once."""
        hidden, output = weights[: self._cut], weights[self._cut :]
        return hidden.reshape(-1, HIDDEN), output.reshape(HIDDEN + 1, -1)

    def step(self, inputs: Floats, targets: Floats) -> None:
        hidden, output = self._split_layers(self._weights)
        active = np.maximum(_run_layer(inputs, hidden), 0)
        outputs = _run_layer(active, output)
        if targets.shape[1] > 1:
            odds = np.exp(outputs - outputs.max(axis=1, keepdims=True))
            outputs = odds / odds.sum(axis=1, keepdims=True)
        errors = (outputs - targets) / len(inputs)
        back = errors @ output[:-1].T * (active > 0)
        parts = inputs.T @ back, back.sum(axis=0), active.T @ errors, errors.sum(axis=0)
        gradient = np.concatenate(parts, axis=None) + _DECAY * self._weights
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.001 * (gradient**2 - self._square)
        rate = _RATE * math.sqrt(1 - 0.999**self._steps) / (1 - 0.9**self._steps)
        self._weights -= rate * self._mean / (np.sqrt(self._square) + 1e-8)
        self._averaged += (self._weights - self._averaged) / min(self._steps, _AVERAGED_STEPS)
