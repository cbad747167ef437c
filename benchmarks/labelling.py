"""Play the user on sycamore, with its true labels, in the page's queue and in its grid.

python benchmarks/labelling.py [SEEDS]
"""

import sys
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
from measuring import sycamore

from microfacies.review.grid import group_look_alikes
from microfacies.review.labelling import Assignment, embed_unlabelled
from microfacies.review.learner import SPREAD, Learner
from microfacies.runtime.resources import limit_blas_threads

LABELS, GOAL = 24, 0.9
#: Actions are counted on this share of the specimens, or every seed would find the same clusters.
SHARE = 0.9


def use_queue(learner, truth):
    """Yield the actions so far and the labels, after each key.

    The page moves on before it refits, so each offer comes from a fit one label behind.
    """
    labels, earlier = {}, {}
    while len(labels) < len(truth):
        order = learner.learn(earlier if len(earlier) >= SPREAD else {}).order
        offer = next(at for at in order if at not in labels)
        earlier, labels = labels, labels | {offer: truth[offer]}
        yield len(labels), labels


def use_grid(learner, truth):
    """The same for the grid, whose groups come up as in `selectNextGroup` in grid.js.

    In each group, one action deselects each odd specimen, and one labels the rest. Once every
    group has come up, one more lays out those that are left. Either mode is opened by the click
    that ends the naming of the classes, which is not counted.
    """
    groups = group_look_alikes(learner.neighbours, len(set(truth)))
    labels, earlier, actions = {}, {}, 0
    while len(labels) < len(truth):
        waiting = [(g.is_first, [at for at in g.numbers if at not in labels]) for g in groups]
        waiting = [group for group in waiting if group[1]]
        while waiting:
            ranks = np.argsort(learner.learn(earlier).order)
            group = min(waiting, key=lambda group: -1 if group[0] else ranks[group[1]].mean())
            waiting.remove(group)
            ((label, count),) = Counter(truth[at] for at in group[1]).most_common(1)
            earlier, labels = labels, labels | {at: label for at in group[1] if truth[at] == label}
            actions += len(group[1]) - count + 1
            yield actions, labels
        actions += 1


def find_right(learner, truth, labels):
    """Whether each specimen's answer is right: its label, or else the model's guess."""
    lesson = learner.learn(labels)
    if lesson.target is None:
        return np.isin(range(len(truth)), list(labels))
    guesses = np.array(lesson.target.names)[lesson.probabilities.argmax(axis=1)]
    return np.array([labels.get(at, guess) for at, guess in enumerate(guesses)]) == truth


def count_actions(use, learner, truth):
    steps = use(learner, truth)
    return next(n for n, labels in steps if find_right(learner, truth, labels).mean() >= GOAL)


def deal(items, seed, share=1.0):
    """A learner of some shuffled specimens without their labels, and those labels."""
    order = np.random.default_rng(seed).permutation(len(items))[: round(share * len(items))]
    blind = [replace(items[at], specimen=replace(items[at].specimen, label=None)) for at in order]
    return Learner(blind, "thin-section", seed), [items[at].specimen.label for at in order]


def main(seeds=30):
    folder, sheet = sycamore()
    items = embed_unlabelled(Assignment(str(folder), str(sheet), {}), None).items
    scores, actions = {"offered": [], "random": []}, {use_queue: [], use_grid: []}
    with limit_blas_threads():
        for seed in range(int(seeds)):
            learner, truth = deal(items, seed)
            _, offered = next(islice(use_queue(learner, truth), LABELS - 1, None))
            choices = offered, dict(enumerate(truth[:LABELS]))
            for found, labels in zip(scores.values(), choices, strict=True):
                found.append(np.delete(find_right(learner, truth, labels), list(labels)).mean())
            learner, truth = deal(items, seed, SHARE)
            for use, found in actions.items():
                found.append(count_actions(use, learner, truth))
    print(f"{LABELS} specimens labelled, {len(items) - LABELS} scored, {seeds} seeds")
    for name, found in scores.items():
        print(f"  {name} order: {np.mean(found):.1%} ± {np.std(found):.1%}, worst {min(found):.1%}")
    print(f"Actions until {GOAL:.0%} of {len(truth)} specimens are right")
    for name, found in zip(("queue", "grid"), actions.values(), strict=True):
        print(f"  {name}: {np.mean(found):.1f} ± {np.std(found):.1f}, most {max(found)}")
    (offered, random), (queue, grid) = (map(np.mean, each.values()) for each in (scores, actions))
    if offered < GOAL or offered <= random or grid > 2 / 3 * queue:
        sys.exit("The queue must give 90% and beat a random order. The grid must save a third.")


if __name__ == "__main__":
    main(*sys.argv[1:])
