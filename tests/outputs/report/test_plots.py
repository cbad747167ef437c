import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microfacies.outputs.report import plots


def test_a_profile_follows_the_slices():
    slices = [{"p_a": a, "p_b": 1 - a} for a in (0.9, 0.2)]
    assert plots.trace_class_profile("ab", slices)[-1] == ("a", "M0,0V90H50V20H100V0z")


@given(st.lists(st.tuples(st.floats(0.01, 1), st.booleans()), min_size=1))
def test_the_referral_curve_counts_as_the_paper_does(answers):
    curve = plots.share_outcomes(*zip(*answers, strict=True))
    for at, threshold in list(enumerate(np.linspace(0, 1, 101)))[::5]:
        kept = [right for confidence, right in answers if confidence > threshold]
        expected = np.array([sum(kept), len(kept) - sum(kept), len(answers) - len(kept)])
        assert [shares[at] for shares in curve.values()] == pytest.approx(
            expected / len(answers), abs=1e-9
        )
