from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from microfacies.catalog.stems import find_specimen_folders, find_stems


def collection(pattern, specimens=12, fields=4):
    """Names, labels and true specimens. Three classes come from two wells, over two days."""
    names, labels, truth = [], [], []
    for n, f in product(range(1, specimens + 1), range(1, fields + 1)):
        values = {"n": n, "f": f, "w": 1 + n % 2, "d": 14 + n % 2, "e": 14 + f % 2}
        values |= {"i": len(names) + 1, "m": ("2.5X", "10X")[f % 2], "a": "abcd"[f - 1]}
        labels.append(f"class{n % 3}")
        names.append(f"{labels[-1]}/{pattern.format(**values)}.jpg")
        truth.append(n)
    return names, labels, truth


def same_partition(one, other):
    return len(set(one)) == len(set(other)) == len(set(zip(one, other, strict=True)))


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
