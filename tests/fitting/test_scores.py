import numpy as np

from microfacies.fitting.scores import vote


def test_the_vote_is_a_majority_and_ties_go_to_the_mean():
    assert vote(np.array([[0.51, 0.49], [0.51, 0.49], [0, 1]])) == 0
    assert vote(np.array([[0.6, 0.4], [0.1, 0.9]])) == 1
