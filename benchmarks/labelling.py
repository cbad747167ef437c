"""Play the user on sycamore: label 24 specimens as the page offers them, and score the others.

python benchmarks/labelling.py [SEEDS]
"""

import sys
from dataclasses import replace

import numpy as np
from measuring import sycamore

from microfacies.review.labelling import Assignment, embedded
from microfacies.review.learner import SPREAD, Learner
from microfacies.runtime.resources import one_blas_thread

LABELS = 24


def as_offered(learner, truth):
    """The page moves on before it refits, so each offer comes from a fit one label behind."""
    labels, opening = {}, learner.learn({}).order
    while len(labels) < LABELS:
        earlier = dict(list(labels.items())[:-1])
        order = learner.learn(earlier).order if len(earlier) >= SPREAD else opening
        offer = next(at for at in order if at not in labels)
        labels[offer] = truth[offer]
    return labels


def on_the_others(learner, truth, labels):
    lesson = learner.learn(labels)
    answers = np.array(lesson.target.names)[lesson.probabilities.argmax(axis=1)]
    return np.mean([answers[at] == truth[at] for at in range(len(truth)) if at not in labels])


def main(seeds=30):
    folder, sheet = sycamore()
    items = embedded(Assignment(str(folder), str(sheet), {}), None).items
    scores = {"In the order offered": [], "In a random order": []}
    for seed in range(int(seeds)):
        shuffled = [items[at] for at in np.random.default_rng(seed).permutation(len(items))]
        truth = [item.specimen.label for item in shuffled]
        blind = [replace(item, specimen=replace(item.specimen, label=None)) for item in shuffled]
        with one_blas_thread():
            learner = Learner(blind, "thin-section", seed)
            choices = as_offered(learner, truth), dict(enumerate(truth[:LABELS]))
            for found, labels in zip(scores.values(), choices, strict=True):
                found.append(on_the_others(learner, truth, labels))
    print(f"{LABELS} specimens labelled, {len(items) - LABELS} scored, {seeds} seeds")
    for name, found in scores.items():
        print(f"{name}: {np.mean(found):.1%} ± {np.std(found):.1%}, at worst {min(found):.1%}")
    offered, random = map(np.mean, scores.values())
    if offered < 0.9 or offered <= random:
        sys.exit("The order offered must give at least 90%, and beat a random order.")


if __name__ == "__main__":
    main(*sys.argv[1:])
