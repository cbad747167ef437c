import pytest
from typed_sheets import PLAIN, SAME, told


def test_units_are_kept_and_remarks_are_noted(read):
    assert read(SAME["units under a path"]).units == {"depth": "[mMD]"}
    assert 'labels.csv, row 4: a remark, so left out ("Total").' in read(SAME["totals"]).notes


@pytest.mark.parametrize(
    "row", ["3012.500,M,", "08.jpg,M,", "plug,M,", "P-207,,", "08.jpg,A,(lost)"]
)
def test_a_mistyped_path_is_no_unit_and_no_remark(row, read):
    catalog = read(PLAIN.replace("depth\n", f"depth\n{row}\n"))
    assert "row 2: no file or folder" in catalog.specimens[0].problem


def test_no_carried_column_is_lost(read):
    catalog = read("path,label,Note,Note,Phi,Phi %,\n007,A,x,y,0.1,10,z", label="phi %")
    assert told(catalog)[0][1:3] == ("10", {"label": "A", "Note": "x", "Note_": "y", "Phi": "0.1"})
    assert "labels.csv, row 2: values under no header are left out." in catalog.notes


def test_a_gap_in_one_of_a_specimens_rows_yields_to_a_value(read):
    catalog = read("path,specimen,label,depth\n007,s,NaN,NA\n3012.50,s,1.5,12.5")
    assert told(catalog) == [("s", "1.5", {"depth": "12.5"}, None)]
