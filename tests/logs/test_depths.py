from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from microfacies.logs.codes import assign_codes
from microfacies.logs.depths import read_depths
from microfacies.logs.intervals import EDGE, make_intervals, sample_intervals

#: Plugs a hundredth of a millimetre apart, side by side, and metres apart.
steps = st.one_of(st.integers(1, 300), st.integers(29_700, 30_300), st.integers(1, 10**6))
depth_lists = st.builds(
    lambda start, gaps: [round(tick / 1e5, 5) for tick in np.cumsum([start, *gaps]).tolist()],
    st.integers(-(10**6), 10**9),
    st.lists(steps, max_size=12),
)
thicknesses = st.sampled_from([0.002, 0.025, 0.3, 0.984, 5.0])


@given(depth_lists, thicknesses)
def test_a_cover_is_the_rock_in_reach_that_is_nearer_no_other_specimen(depths, thickness):
    spans = make_intervals(depths, thickness)
    assert all(above.base <= below.top for above, below in pairwise(spans))
    assert all(span.top < at < span.base for span, at in zip(spans, depths, strict=True))
    for probe in np.add.outer(depths, np.linspace(-1, 1, 14) * thickness).ravel():
        distances = np.abs(np.array(depths) - probe)
        if min(abs(probe - edge) for span in spans for edge in (span.top, span.base)) > 1e-6:
            expected = [distances.argmin()] if distances.min() < thickness / 2 else []
            assert [at for at, s in enumerate(spans) if s.top <= probe < s.base] == expected


@given(depth_lists, thicknesses)
def test_every_way_of_joining_rows_paints_the_covers_and_no_more(depths, thickness):
    spans = make_intervals(depths, thickness)
    rows = list(sample_intervals(spans))
    assert rows[0][1] is None
    assert rows[-1][1] is None
    for at, span in enumerate(spans):
        assert {(span.top, at), (span.depth, at)} <= set(rows)
    for (upper, one), (lower, other) in pairwise(rows):
        assert upper < lower
        assert one == other or lower - upper < EDGE * 1.01
        assert one is None or spans[one].top <= upper < spans[one].base
        if one is None and other is None:
            assert not any(upper < span.depth < lower for span in spans)


@pytest.mark.parametrize(
    ("cell", "values", "unit"),
    [
        ("3012.5", (3012.5,), None),
        ("\uff13\uff10\uff11\uff12\uff0e\uff15", (3012.5,), None),
        ("3012,5 m", (3012.5,), "m"),
        ("3\u00a0012,5", (3012.5,), None),
        ("3,012.5ft", (3012.5,), "ft"),
        ("3'012.5", (3012.5,), None),
        ("3012.5 mMD", (3012.5,), "m"),
        ("3.0125E+03", (3012.5,), None),
        ("5609'", (5609,), "ft"),
        ("5609' 6\"", (5609.5,), "ft"),
        ("−12.5", (-12.5,), None),
        ("0", (0,), None),
        ("3012.5–3012.7 m", (3012.5, 3012.7), "m"),
        ("3012.5 to 3012.7", (3012.5, 3012.7), None),
        ("3012.5; 3012.50", (3012.5, 3012.5), None),
    ],
)
def test_depths_are_read_as_people_type_them(cell, values, unit):
    (depth,) = read_depths([cell])
    assert (depth.values, set(depth.units)) == (values, {unit} - {None})


@pytest.mark.parametrize(
    "cell", ["", "top", "nan", "inf", "1,234", "-999.25", "c. 3012", "3012.5a", "1.2.3", "9" * 400]
)
def test_what_is_not_plainly_a_depth_is_refused(cell):
    (depth,) = read_depths([cell])
    assert depth.problem
    assert not depth.values


def test_the_column_settles_what_one_cell_cannot():
    assert read_depths(["1,234 m", "1,3 m"])[0].values == (1.234,)
    assert read_depths(["1,234 m", "1,240.5 m"])[0].values == (1234,)
    assert read_depths(["3.012", "3.5"])[0].values == (3.012,)
    assert read_depths(["3.012", "612.125"])[0].values == (3.012,)
    assert "thousands" in read_depths(["3.020", "3012.5", "998.75"])[0].problem


@given(st.lists(st.text("0123456789.,;-' mfte+", max_size=12) | st.text(max_size=8), max_size=4))
def test_any_text_gives_a_depth_or_a_problem(cells):
    assert all(bool(depth.values) != bool(depth.problem) for depth in read_depths(cells))


def test_codes_never_change():
    names = ["Grainstone", "mudstone", "Rudstone", "P/G", "12", "M_1"]
    assert assign_codes(names, [], {}) == {
        **{"grainstone": 4, "mudstone": 1, "rudstone": 6},
        **{"p/g": 34, "12": 12, "m_1": 364},
    }


names = st.lists(st.sampled_from(["1", "01", "23", "W/P", "Mudstone", "364", "M_1"]) | st.text())


@given(names, names, names)
def test_a_new_class_adds_a_code_and_moves_none(model, added, later):
    first = assign_codes(model, added, {})
    assert assign_codes(model[::-1], [], {}).items() <= first.items()
    second = assign_codes(model + later, later, first)
    assert first.items() <= second.items()
    assert len(set(second.values())) == len(second)
