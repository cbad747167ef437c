"""Whether a sheet's labels are classes or a number, and which numbers they are."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from microfacies.catalog.build import Layout, build_catalog
from microfacies.catalog.sheets.sheet import SheetRow, parse_number, to_decimal_points
from microfacies.errors import MicrofaciesError
from microfacies.targets.task import choose_task, make_target


@pytest.fixture
def understood(tmp_path):
    def understood(labels, task=None, log=False, depth="7"):
        """The task, and what each of `labels`, which are parted by bars, is taken to mean."""
        (tmp_path / "data").mkdir(exist_ok=True)
        lines = ["path;label;depth"]
        for number, label in enumerate(labels.split("|")):
            (tmp_path / "data" / f"{number}.png").touch()
            lines.append(f"{number}.png;{label};{depth}")
        (sheet := tmp_path / "labels.csv").write_text("\n".join(lines), "utf-8")
        catalog = build_catalog(tmp_path / "data", sheet, Layout("thin-section"), True)
        labelled = [specimen for specimen in catalog.specimens if specimen.label]
        task = choose_task(labelled, task, log)
        target = make_target(labelled, task, log, catalog.sheet)
        return task, [s.label and target.parse_label(s.label) for s in catalog.specimens]

    return understood


@pytest.mark.parametrize(
    ("labels", "meant"),
    [
        ("NA|B|None|nd", ["NA", "B", "None", "nd"]),
        ("A|NaN|n/a|#DIV/0!|-999.25|B", ["A", None, None, None, None, "B"]),
        ("1|2.0|3,0|1", ["1", "2", "3", "1"]),
        ("1|2|NA|-999|2", ["1", "2", None, None, "2"]),
        ("1|2a|2b|NA", ["1", "2a", "2b", "NA"]),
        (
            "30000|65000|70000|80000|99000|" * 2 + "-",
            [*["30000", "65000", "70000", "80000", "99000"] * 2, None],
        ),
    ],
)
def test_classes(labels, meant, understood):
    assert understood(labels) == ("classes", meant)


@pytest.mark.parametrize(
    ("labels", "meant"),
    [
        ("12.5|7|1e-3|−2.25", [12.5, 7, 0.001, -2.25]),
        ("12,5|7|,5|1,5E-3", [12.5, 7, 0.5, 0.0015]),
        ("12,5%|7 %|15|8,25 %", [12.5, 7, 15, 8.25]),
        ("12%|7%|12%", [12, 7, 12]),
        ("1.234,5|1.500|0,25", [1234.5, 1500, 0.25]),
        ("1,234.5|1,500|0.25", [1234.5, 1500, 0.25]),
        ("1\u00a0234,5|1 500|2'500", [1234.5, 1500, 2500]),
        ("1,000|0,125", [1, 0.125]),
        ("12,5|7.25", [12.5, 7.25]),
        ("1.5|NA|n.d.|NaN|N.M.|-999.25|-9999|2.5", [1.5, *[None] * 6, 2.5]),
        ("1,5|-999,25|2,5", [1.5, None, 2.5]),
        # Each field of a plug repeats its porosity.
        ("12.53|12.53|7.21|7.21", [12.53, 12.53, 7.21, 7.21]),
    ],
)
def test_numbers(labels, meant, understood):
    assert understood(labels) == ("number", meant)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("|".join(map(str, [*range(13)] * 2)), "13 different whole numbers"),
        ("1.1|1.2|1.1|1.2", "facies codes or measurements"),
        ("<0.01|< 0,01|2,5", r'rows 2 \("<0.01"\), 3 \("< 0.01"\): not a number.*detection limit'),
        ("1,5|2,5|broken, lost", r'row 4 \("broken, lost"\): not a number\. Put'),
        ("1.5|2.5|inf", r'row 4 \("inf"\): not a number'),
        ("1.5|2.5|10²", r'row 4 \("10²"\): not a number'),
        ("1,234|12,345|1,000", r"rows 2 .* 4 .*comma may mark decimals or thousands"),
        ("1.500|12,5", 'row 2: the point in "1.500" may mark decimals or thousands'),
        ("12%|7%|0.15", 'row 4: "0.15" may be a fraction'),
    ],
)
def test_doubtful_labels_are_refused(labels, message, understood):
    with pytest.raises(MicrofaciesError, match=message):
        understood(labels)


def test_a_point_is_doubtful_only_in_a_sheet_of_decimal_commas(understood):
    assert understood("1.500|20|12.125", depth="7.5") == ("number", [1.5, 20, 12.125])
    with pytest.raises(MicrofaciesError, match='"depth" has decimal commas'):
        understood("1.500|20|12.125", depth="7,5")


def test_the_user_may_say_which(understood):
    assert understood("1|2|1|2", "number") == ("number", [1, 2, 1, 2])
    assert understood("1.1|1.10|1.1", "classes") == ("classes", ["1.1", "1.10", "1.1"])
    assert understood("1|20|NA", log=True) == ("number", [1, 20, None])
    with pytest.raises(MicrofaciesError, match=r'row 3 \("0"\): not a number above zero'):
        understood("1|0|20", log=True)
    with pytest.raises(MicrofaciesError, match="--log-target is for a number"):
        understood("1|20", "classes", log=True)


@given(
    st.lists(st.tuples(st.integers(-(10**8), 10**8), st.integers(0, 4)), min_size=1, max_size=5),
    st.sampled_from(["", ",", " ", "'"]).map(lambda mark: (mark, "."))
    | st.sampled_from(["", " ", "\u202f"]).map(lambda mark: (mark, ",")),
)
def test_a_column_in_one_convention_is_never_misread(numbers, marks):
    values = [digits / 10**places for digits, places in numbers]
    spelling = str.maketrans(dict(zip(",.", marks, strict=True)))
    typed = [f"{v:,.{n[1]}f}".translate(spelling) for v, n in zip(values, numbers, strict=True)]
    to_decimal_points(rows := [SheetRow(at, {"x": text}) for at, text in enumerate(typed)], "x")
    for row, value in zip(rows, values, strict=True):
        assert parse_number(row.cells["x"]) == (None if "," in row.cells["x"] else value)
