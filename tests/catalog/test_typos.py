import pytest
from empty_files import read

from microfacies.catalog.typos import is_slip


@pytest.mark.parametrize(
    "pair",
    [
        *("Packstone|Pack stone", "Mudstone|Mudstone.", "Grainstone|grain-stone", "F1|F 1"),
        *("Wackestone|Wackstone", "Grainstone|Grianstone", "Mudstone|Mudstones"),
        *("Calcário|Calcario", "Ooid packstone|Ooid packstome", "PACKSTONE|Pakstone"),
    ],
)
def test_slips(pair):
    assert is_slip(*pair.split("|"))


@pytest.mark.parametrize(
    "pair",
    [
        *("MCSt|MCcSt", "AMdst|BMdst", "F1|F2", "F2.1|F21", "2.1|21", "A+|A-", "A|A-", "A|A'"),
        *("Mudstone|Rudstone", "Facies A|Facies B", "faciesa|faciesb", "Type II|Type III"),
        *("Microporous|Macroporous", "Packstone|Packstone 2", "Interparticle|Intraparticle"),
        *("Bindstone|Boundstone", "Packstone|Wackestone", "泥岩|砂岩"),
    ],
)
def test_classes_that_merely_differ_by_little(pair):
    assert not is_slip(*pair.split("|"))


def test_a_slip_is_named_in_folders_and_in_a_sheet(tmp_path):
    data, names = tmp_path / "data", ["Pack stone/1.jpg", "Packstone/2.jpg", "Packstone/3.jpg"]
    expected = '"Pack stone" (1) is probably a typo for "Packstone" (2)'
    assert read(data, names).notes[0].startswith(expected)
    sheet = tmp_path / "labels.csv"
    sheet.write_text("path,label\n" + "".join(f"{n},{n.split('/')[0]}\n" for n in names))
    assert read(data, names, sheet).notes[0].startswith(f"labels.csv, row 2: {expected}")
