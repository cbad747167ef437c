from types import SimpleNamespace

import numpy as np
import pytest

from microfacies.catalog.specimen import Specimen
from microfacies.embedding.extract import Extracted
from microfacies.embedding.prepared import CONTRASTS
from microfacies.review import learner
from microfacies.review.learner import SPREAD, Learner


def collection(centres, name="IMG_{:04}.jpg".format, views=1, picture=lambda at: at):
    """A specimen round each centre, with four copies of each view."""
    rng, items = np.random.default_rng(0), []
    for at, centre in enumerate(centres):
        records = []
        for index in range(views):
            signs = np.random.default_rng([picture(at), index]).choice(np.int8([-1, 1]), 256)
            sketch = signs.tobytes().hex()
            record = SimpleNamespace(path=name(at), box=(), digest=sketch, fingerprint=sketch)
            records.append(record)
        arrays = rng.normal(0, 0.05, (views, 4 + CONTRASTS, len(centre)))
        arrays[:, :4] += centre
        items.append(Extracted(Specimen(name(at), ()), records, list(arrays)))
    return Learner(items, "thin-section")


def test_the_spread_finds_rare_rock_and_offers_each_specimen_once():
    kinds = np.repeat(range(5), [60, 30, 6, 2, 1])
    lesson = collection(np.eye(20)[kinds]).learn({})
    assert set(kinds[lesson.order[:SPREAD]]) == set(range(5))
    assert sorted(lesson.order) == list(range(len(kinds)))
    assert (lesson.spreading, lesson.score) == (True, None)


def test_after_the_spread_the_least_sure_comes_first():
    centres = np.array([[0.0] * 8, [1.0] * 8] * 20 + [[0.5] * 8])
    pupil, labels = collection(centres, views=3), {at: "AB"[at % 2] for at in range(SPREAD)}
    assert pupil.learn(dict(list(labels.items())[:-1])).spreading
    lesson = pupil.learn(labels)
    assert (lesson.order[0], lesson.spreading, lesson.score["accuracy"]) == (40, False, 1)
    assert [at % 2 for at in pupil.neighbours.find_nearest(21, list(labels))[:3]] == [1, 1, 1]


@pytest.mark.parametrize(
    ("related", "is_known"),
    [
        ({}, False),
        ({"name": lambda at: f"sample_{at // 3}_10X_{at % 3}.jpg"}, True),
        ({"picture": lambda at: at // 3}, True),
    ],
)
def test_sibling_fields_and_copies_do_not_inflate_the_score(related, is_known):
    """The labels mean nothing, so only a sibling can give one away."""
    centres = np.random.default_rng(1).normal(size=(30, 60)).repeat(3, axis=0)
    score = collection(centres, **related).learn({at: "AB"[at // 3 % 2] for at in range(90)}).score
    assert score["accuracy"] < 0.75 if is_known else score["accuracy"] > 0.95


def test_every_label_is_fitted_and_a_score_needs_two_specimens_of_two_classes():
    pupil = collection(np.eye(8)[[0, 0, 1, 1, 2]])
    lesson = pupil.learn(dict(enumerate(["Wackestone"] * 2 + ["Packstone"] * 2 + ["W/P"])))
    assert (lesson.target.names, lesson.score["count"]) == (("Wackestone", "Packstone", "W/P"), 5)
    assert pupil.learn({0: "Wackestone", 1: "Wackestone"}).target is None
    assert pupil.learn({0: "Wackestone", 2: "Packstone"}).score == {"count": 0}


def test_a_bounded_fit_keeps_the_rare_class(monkeypatch):
    monkeypatch.setattr(learner, "_MOST_ROWS", 20)
    kinds = np.repeat(range(3), [40, 40, 2])
    lesson = collection(np.eye(8)[kinds], views=2).learn(dict(enumerate(map(str, kinds))))
    assert lesson.score["count"] == 20
    assert lesson.probabilities.argmax(axis=1).tolist() == kinds.tolist()


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_tiny_collection_is_still_offered(count):
    assert sorted(collection(np.ones((count, 8))).learn({}).order) == list(range(count))
