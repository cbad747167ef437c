import shutil

import pytest
from empty_files import read

import microfacies
from microfacies.catalog.stems import find_specimen_folders
from microfacies.errors import MicrofaciesError


@pytest.mark.parametrize("labelled", [True, None])
@pytest.mark.parametrize(
    "layout", ["{split}/{label}", "{label}/{split}", "set/{split}/{label}", "fold1/{split}/{label}"]
)
@pytest.mark.parametrize(
    "splits",
    [
        ("train", "val", "test"),
        ("Training", "Validation"),
        ("TrainSet", "test_images"),
        ("01_train_aug", "02_valid"),
        ("treino", "validação"),
    ],
)
def test_the_classes_are_found_round_a_split(splits, layout, labelled, tmp_path):
    places = {layout.format(split=s, label=label): label for s in splits for label in "AB"}
    catalog = read(tmp_path, [f"{p}/TS1/{n}.jpg" for p in places for n in "12"], None, labelled)
    found = {s.name: (s.label, len(s.sources)) for s in catalog.specimens}
    assert found == {f"{place}/TS1": (label, 2) for place, label in places.items()}
    assert "are a split, not classes" in catalog.notes[0]


@pytest.mark.parametrize(
    "names",
    [
        ["test/1.jpg", "ooid/1.jpg"],
        ["foram test/1.jpg", "echinoid test/1.jpg"],
        ["A/Test 1/1.jpg", "B/Test 2/1.jpg"],
        ["Strain/1.jpg", "Interval/1.jpg"],
    ],
)
def test_classes_and_specimens_may_be_named_like_a_split(names, tmp_path):
    catalog = read(tmp_path, names)
    assert {s.label for s in catalog.specimens} == {name.split("/")[0] for name in names}
    assert not catalog.notes


def test_what_lies_beside_a_split_is_no_class(tmp_path):
    catalog = read(tmp_path, ["train/A/1.jpg", "test/2.jpg", "unsorted/3.jpg"])
    assert [(s.label, bool(s.problem)) for s in catalog.specimens] == [
        ("A", False),
        *[(None, True)] * 2,
    ]


def test_a_split_with_no_classes_is_refused(tmp_path):
    with pytest.raises(MicrofaciesError, match="no class folders inside test, train"):
        read(tmp_path, ["train/1.jpg", "test/2.jpg"])


def test_a_split_is_not_taken_for_specimens():
    paths = [f"{split}/{label}/1.jpg" for split in ("train", "val", "test") for label in "AB"]
    assert find_specimen_folders(paths, "AB" * 3) == [None] * 6


def test_a_specimen_on_both_sides_of_a_split_stays_in_one_fold(sections, tmp_path):
    for label, specimen in (("A", "TS-0"), ("B", "TS-1")):
        fields = sorted(sections.glob(f"*/{specimen}/*.jpg"))
        for split, field in zip(("train", "test"), fields, strict=False):
            (folder := tmp_path / split / label / "core").mkdir(parents=True)
            shutil.copy(field, folder)
    assert [row["group"] for row in microfacies.inspect(tmp_path).specimen_rows] == [1, 2, 1, 2]
