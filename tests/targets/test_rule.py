import numpy as np
import pytest

from microfacies.errors import MicrofaciesError
from microfacies.targets.rule import Rule

DUNHAM = ("Mudstone", "Wackestone", "Packstone", "Grainstone")


@pytest.mark.parametrize(
    ("probabilities", "status", "mixed"),
    [
        ([0.56, 0.15, 0.15, 0.14], "accepted", None),
        ([0.55, 0.15, 0.15, 0.15], "review", None),
        ([0.70, 0.30, 0, 0], "accepted", None),
        ([0.69, 0.31, 0, 0], "review", None),
        ([0, 0.40, 0.60, 0], "review", None),
        ([0, 0.41, 0.59, 0], "review", "wackestone–packstone"),
        ([0, 0.41, 0, 0.59], "review", None),
    ],
)
def test_the_rule_on_both_sides_of_each_threshold(probabilities, status, mixed):
    answer = Rule().decide(DUNHAM, np.array(probabilities))
    assert (answer["status"], answer["mixed"]) == (status, mixed)
    assert answer["predicted"] == DUNHAM[np.argmax(probabilities)]
    assert bool(answer["reason"]) == (status == "review")


def test_thresholds_can_be_set_but_not_beside_max_error():
    shares = np.array([0.7, 0.3, 0, 0])
    assert (
        Rule().apply_options({"min_confidence": 0.7}).decide(DUNHAM, shares)["status"] == "review"
    )
    assert Rule().apply_options({"mixed_lead": 0.5}).decide(DUNHAM, shares)["mixed"]
    assert Rule(max_error=0.1).apply_options({"min_lead": 0}) == Rule(lead=0)
    with pytest.raises(MicrofaciesError, match="one or the other"):
        Rule().apply_options({"max_error": 0.1, "min_lead": 0.2})
