from hypothesis import given
from hypothesis import strategies as st

from microfacies.outputs.report.chart import ChartAxis


@given(st.lists(st.floats(-1e12, 1e12).map(lambda value: round(value, 9))), st.booleans())
def test_an_axis_takes_in_its_values(values, log):
    axis = ChartAxis.fit("", values, log)
    assert 2 <= len(axis.ticks) <= 11
    for value in (each for each in values if each > 0 or not log):
        assert axis.ticks[0] - 1e-9 * abs(value) <= value <= axis.ticks[-1] + 1e-9 * abs(value)
        assert 0 <= axis.locate(value) <= 1
