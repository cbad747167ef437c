"""The small head on frozen vectors: kernel ridge regression that picks its own kernel.

Some collections suit a linear head and some a radial one. Ridge regression gives, in closed form,
what each training specimen would score had it been left out (An, Liu and Venkatesh 2007), so the
choice, and the scale of the scores, come from unseen specimens without touching the test fold.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microfacies.arrays import Floats, Integers
from microfacies.embedding.neighbours import fit_scaling
from microfacies.embedding.prepared import PreparedRows
from microfacies.methods.method import Examples

#: Up to this many rows the fit is exact. Past it, time grows in proportion to the rows.
MAX_LANDMARKS = 3200
#: Many views show enough cameras among them, so each can do with this many rows.
_FEWEST_COPIES = 4
_WIDTH = 0.4
_LINEAR_PENALTY, _RADIAL_PENALTY = 0.3, 0.05
#: A view's halves are of one class, so the linear head is also asked to score the contrasts
#: between them as zero, with this weight.
_STEADINESS = 2.0
_GAINS = np.geomspace(1, 40, 33)


@dataclass(frozen=True)
class RidgeHead:
    """Rows of vectors to rows of scores."""

    centre: Floats
    spread: Floats
    #: One row a landmark, or one row a feature where the head is linear.
    weights: Floats
    bias: Floats
    #: Standardised training vectors; no rows where the head is linear.
    landmarks: Floats

    def __call__(self, vectors: Floats) -> Floats:
        rows: Floats = (vectors.astype(np.float32) - self.centre) / self.spread
        if len(self.landmarks):
            rows = _compute_radial(rows, self.landmarks.astype(np.float32, copy=False))
        return rows @ self.weights + self.bias


def fit_ridge(
    examples: Examples, seed: int, most_landmarks: int = MAX_LANDMARKS
) -> tuple[RidgeHead, Floats]:
    """Fit to examples whose inputs are laid out as `PreparedRows`.

    Also gives each example's scores from a fit without its group, or NaN if it is no landmark.
    """
    prepared = [PreparedRows(each) for each in examples.inputs]
    copies = min(len(prepared[0].with_copies), max(_FEWEST_COPIES, most_landmarks // len(prepared)))
    rows = np.concatenate([each.with_copies[:copies] for each in prepared], dtype=np.float32)
    targets = np.repeat(examples.targets, copies, axis=0).astype(np.float32)
    groups = np.repeat(examples.groups, copies)
    # New rock is most often taken as the training views were, so each counts twice its copies.
    emphasis = _weigh_rows(targets) * (1 + (np.arange(len(rows)) % copies == 0))
    emphasis /= emphasis.mean()
    centre, spread = fit_scaling(rows)
    rows -= centre
    rows /= spread

    chosen = sample_groups(groups, most_landmarks, seed)
    # The model file holds landmarks in half precision, so the fit must see them that way too.
    landmarks = rows[chosen].astype(np.float16).astype(np.float32)
    varied = sample_groups(examples.groups, most_landmarks // 10, seed)
    contrasts = np.concatenate([prepared[at].contrasts for at in varied]) / spread
    contrasts *= math.sqrt(_STEADINESS * len(chosen) / len(contrasts) / _LINEAR_PENALTY)
    # By Woodbury's identity, the inverse of I + CᵀC is I − DᵀD.
    damping = invert_cholesky(contrasts @ contrasts.T, 1) @ contrasts

    products, damped = landmarks @ landmarks.T, landmarks @ damping.T
    kernels = {
        False: (products - damped @ damped.T, _LINEAR_PENALTY),
        True: (_convert_to_radial(products, products.diagonal()), _RADIAL_PENALTY),
    }
    trials = []
    for radial, (kernel, penalty) in kernels.items():
        kernel += 1
        duals, held_out = leave_groups_out(
            kernel, targets[chosen], groups[chosen], penalty / emphasis[chosen]
        )
        loss, gain = _choose_gain(held_out, targets[chosen], groups[chosen], examples)
        trials.append((loss, radial, penalty, gain, duals, held_out))
    _, radial, penalty, gain, duals, held_out = min(trials, key=lambda trial: trial[0])
    unseen = np.full(examples.targets.shape, np.nan, np.float32)
    views, firsts = np.unique(chosen // copies, return_index=True)
    unseen[views] = gain * held_out[firsts]

    if len(chosen) < len(rows):
        # The same penalty for each row, so that the gain found above still suits.
        penalty *= len(rows) / len(chosen)
        basis = landmarks if radial else None
        weights, bias = _fit_all(rows, targets, emphasis, basis, contrasts, penalty)
    else:
        weights = duals if radial else landmarks.T @ duals - damping.T @ (damped.T @ duals)
        bias = duals.sum(axis=0)
    head = RidgeHead(
        centre,
        spread,
        (gain * weights).astype(np.float32),
        (gain * bias).astype(np.float32),
        landmarks if radial else landmarks[:0],
    )
    return head, unseen


def _weigh_rows(targets: Floats) -> Floats:
    """Weigh each row by its class, so that a common class cannot swallow the rest.

    A class under half the size of the largest is raised by the square root of the shortfall. The
    whole of it would cost accuracy on all classes.
    """
    if targets.shape[1] == 1:
        return np.ones(len(targets), np.float32)
    counts = targets.sum(axis=0)
    return np.asarray(targets @ counts.clip(0.5, counts.max() / 2) ** -0.5)


def invert_cholesky(kernel: Floats, penalty: float | Floats) -> Floats:
    """Invert the lower Cholesky factor of `kernel` plus `penalty`. It overwrites `kernel`."""
    from scipy.linalg import get_lapack_funcs

    kernel[np.diag_indices_from(kernel)] += penalty
    cholesky, invert = get_lapack_funcs(("potrf", "trtri"), (kernel,))
    # The transpose of a symmetric matrix is the same matrix, in the order that LAPACK wants.
    factor, _ = cholesky(kernel.T, lower=True, overwrite_a=True)
    return np.asarray(invert(factor, lower=True, overwrite_c=True)[0])


def sample_groups(groups: Integers, most: int, seed: int) -> Integers:
    """Choose the places of at most `most` rows at random, taking from each group in turn."""
    order = np.random.default_rng(seed).permutation(len(groups))
    by_group = np.argsort(groups[order], kind="stable")
    ranked = groups[order][by_group]
    turn = np.empty(len(groups), int)
    turn[by_group] = np.arange(len(groups)) - np.searchsorted(ranked, ranked)
    return np.sort(order[np.argsort(turn, kind="stable")[:most]])


def _compute_radial(rows: Floats, landmarks: Floats) -> Floats:
    lengths = [np.einsum("ij,ij->i", each, each) for each in (rows, landmarks)]
    return _convert_to_radial(rows @ landmarks.T, *lengths)


def _convert_to_radial(products: Floats, down: Floats, across: Floats | None = None) -> Floats:
    """Give exp(−width × squared distance), from dot products and squared lengths."""
    kernel: Floats = products * np.float32(2 * _WIDTH)
    kernel -= _WIDTH * down[:, None]
    kernel -= _WIDTH * (down if across is None else across)
    return np.exp(kernel, out=kernel)


def leave_groups_out(
    kernel: Floats, targets: Floats, groups: Integers, penalty: float | Floats
) -> tuple[Floats, Floats]:
    """Give the dual weights, and each row's scores without its group. It overwrites `kernel`."""
    whitener = invert_cholesky(kernel, penalty)
    duals = whitener.T @ (whitener @ targets)
    held_out = np.empty_like(targets)
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        columns = whitener[:, members]
        held_out[members] = targets[members] - np.linalg.solve(columns.T @ columns, duals[members])
    return duals, held_out


def _choose_gain(
    scores: Floats, targets: Floats, groups: Integers, examples: Examples
) -> tuple[float, float]:
    """Give the least loss that a factor on `scores` can reach, and that factor.

    The targets are softened by about one specimen's worth (Platt 1999), so that a few specimens
    that all came out right do not make the head certain.
    """
    doubt = 1 / (len(np.unique(groups)) + 2)
    softened = (1 - doubt) * targets + doubt * targets.mean(axis=0)
    return min((examples.loss(gain * scores, softened), float(gain)) for gain in _GAINS)


def _fit_all(
    rows: Floats,
    targets: Floats,
    emphasis: Floats,
    landmarks: Floats | None,
    contrasts: Floats,
    penalty: float,
) -> tuple[Floats, Floats]:
    """Fit weights and bias to every row, by normal equations that are summed block by block."""
    from scipy.linalg import block_diag, solve

    metric: Floats
    if landmarks is None:
        metric = np.eye(rows.shape[1]) + contrasts.T @ contrasts
    else:
        metric = _compute_radial(landmarks, landmarks)
    normal: NDArray[Any] = penalty * block_diag(metric + 1e-3 * np.eye(len(metric)), 1.0)
    moments = np.zeros((len(normal), targets.shape[1]))
    for start in range(0, len(rows), 4096):
        block = rows[start : start + 4096]
        block = block if landmarks is None else _compute_radial(block, landmarks)
        roots = np.sqrt(emphasis[start : start + 4096, None])
        design = roots * np.column_stack([block, np.ones(len(block))])
        normal += design.T @ design
        moments += design.T @ (roots * targets[start : start + 4096])
    solution = solve(normal, moments, assume_a="pos", check_finite=False)
    return solution[:-1], solution[-1]
