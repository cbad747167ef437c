import io

import numpy as np
from PIL import Image
from reviewing import Tab, serving, session_of

from microfacies.embedding.neighbours import Neighbours
from microfacies.review.grid import group_look_alikes


def test_each_class_has_a_typical_group_and_each_specimen_one_place():
    kinds = np.repeat(range(3), [40, 20, 8])
    vectors = np.eye(40)[kinds] @ np.random.default_rng(0).normal(size=(40, 40))
    neighbours = Neighbours(vectors + np.random.default_rng(1).normal(0, 0.1, vectors.shape))
    groups = group_look_alikes(neighbours, 3)
    assert [kinds[g.numbers].tolist() for g in groups if g.is_first] == [[0] * 6, [1] * 6, [2] * 6]
    assert sorted(at for group in groups for at in group.numbers) == list(range(68))


def test_an_unreadable_specimen_has_a_group_but_no_thumbnail_and_no_neighbours(lab, tmp_path):
    (lab[0] / "TS-0" / "field-1.jpg").write_bytes(b"no picture")
    session = session_of(lab[0] / "TS-0", tmp_path / "out")
    with serving(session) as address:
        tab = Tab(address)
        groups = tab.get("/api/groups").json()
        assert [group["numbers"] for group in groups] == [[1], [2], [0]]
        assert [tab.get(f"/api/alike/{number}").json() for number in range(3)] == [[], [2], [1]]
        assert max(Image.open(io.BytesIO(tab.get("/thumbnails/1/0").content)).size) == 320
        missing = ("/thumbnails/0/0", "/thumbnails/3/0", "/thumbnails/1/-1", "/api/alike/-1")
        assert {tab.get(path).status_code for path in missing} == {404}


def test_results_are_alike_by_their_answers(results):
    session = session_of(results)
    predicted = [guess["predicted"] for guess in session.advice.guesses]
    with serving(session) as address:
        tab = Tab(address)
        nearest, *others = tab.get("/api/alike/0").json()
    assert (predicted[nearest], len(others)) == (predicted[0], 10)
