import shutil

import pytest
from empty_files import read
from hypothesis import given
from hypothesis import strategies as st
from named_files import collection, same_partition

import microfacies
from microfacies.catalog.stems import find_specimen_folders, find_stems
from microfacies.errors import MicrofaciesError


@pytest.mark.parametrize(
    "pattern",
    [
        "sample_{n}_{m}_PP_{f}",
        "{m}_sample_{n}_{f}",
        "{m}_TS{n}",
        "{m}/sample_{n}",
        "{a}_sample{n}_{m}",
        "IMG_{i:04}_sample{n}_ppl",
        "{i:03}_A{n}_{m}",
        "20230514_1{i:05}_TS{n}_{f}",
        "2305{e}_TS{n}_{f}",
        "BH1_10x_3{n:03}_{f}",
        "P{n}_{f}0um/recon",
        "TS{n:03}{a}",
        "P-{n} ({f})",
        "{n}_{f}",
        "A{n}.{f}",
        "2023-05-{d}_A{n}_{f}",
        "202305{e}_A{n}_{f}",
        "{e}.05.2023 plug {n} {a}",
        "W{w}_{n}_{f}",
        "Well-{w}_sample_{n}_{m}_{f}",
        "1-RJS-62{w}_30{n:02}.45_{m}_{f}",
    ],
)
@pytest.mark.parametrize("specimens", [6, 40])
def test_fields_of_a_specimen_share_a_stem(pattern, specimens):
    names, labels, truth = collection(pattern, specimens)
    assert same_partition(find_stems(names, labels), truth)


@pytest.mark.parametrize(
    "pattern",
    [
        "IMG_{i:04}",
        "DSC{i:05}",
        "mudstone({i})",
        "{i}",
        "2023-05-{d}_{i:03}",
        "IMG_202305{d}_1{i:05}",
        "W{w}_{i:04}",
    ],
)
def test_serial_numbers_have_no_stem(pattern):
    names, labels, _ = collection(pattern)
    assert set(find_stems(names, labels)) == {None}


def test_a_bare_name_joins_its_suffixed_twin():
    names, labels, _ = collection("IMG_{i:04}")
    found = find_stems([*names, "class1/IMG_0001_xpl.jpg"], [*labels, "class1"])
    assert [at for at, stem in enumerate(found) if stem] == [0, len(names)]


def test_classes_with_one_specimen_do_not_undo_the_rule():
    names, labels, truth = collection("A{n}_{f}")
    labels[:12] = ["rare"] * 4 + ["rarer"] * 4 + ["rarest"] * 4
    assert same_partition(find_stems(names, labels), truth)


def test_specimen_folders_group_files_and_class_folders_do_not():
    names, labels, truth = collection("s{n}/{m}/{a}/{f}")
    assert same_partition(find_specimen_folders(names, labels), truth)
    assert set(find_specimen_folders(*collection("{i}")[:2])) == {None}


@given(st.lists(st.text("aX019_-. (/²٣", max_size=14), max_size=12), st.randoms())
def test_stems_do_not_depend_on_the_order_of_the_files(names, random):
    order = random.sample(range(len(names)), len(names))
    labels = [str(at % 2) for at in range(len(names))]
    found = find_stems(names, labels)
    assert find_stems([names[at] for at in order], [labels[at] for at in order]) == [
        found[at] for at in order
    ]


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
