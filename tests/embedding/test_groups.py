"""Grouping by names, on specimens whose pixels are all unrelated."""

from collections import defaultdict

import numpy as np
import pytest
from catalog.test_stems import collection, same_partition

from microfacies.catalog.specimen import Specimen
from microfacies.embedding.extract import Extracted, ViewRecord
from microfacies.embedding.groups import Identity, group
from microfacies.fitting.seen import seen
from microfacies.views.look import Look

RNG = np.random.default_rng(0)


def item(name, paths, label, well=None):
    def record(path):
        signs = RNG.choice([-1, 1], 256).astype(np.int8).tobytes().hex()
        return ViewRecord(path, 0, (0, 0, 9, 9), Look(9, 1, 0), False, None, signs, signs)

    specimen = Specimen(name, (), label, named=name != paths[0], group=well)
    return Extracted(specimen, [record(path) for path in paths])


def as_files(paths, labels):
    return [item(path, [path], label) for path, label in zip(paths, labels, strict=True)]


def as_folders(paths):
    folders = defaultdict(list)
    for path in paths:
        folders["/".join(path.split("/")[:2])].append(path)
    return [item(name, files, name.split("/")[0]) for name, files in folders.items()]


def groups_of_files(items, paths):
    groups = group(items, "thin-section").groups
    of = {
        view.path: number for each, number in zip(items, groups, strict=True) for view in each.views
    }
    return [of[path] for path in paths]


@pytest.mark.parametrize(
    "pattern", ["TS{n}/{f}_ppl", "TS{n}/{m}/IMG_{i}", "{a}/sample_{n}_{f}", "{m}/A{n}_{f}"]
)
def test_a_sheet_without_specimens_finds_them_in_folders_or_stems(pattern):
    paths, labels, truth = collection(pattern, 24)
    assert same_partition(groups_of_files(as_files(paths, labels), paths), truth)


@pytest.mark.parametrize(
    "pattern",
    ["TS{n}/{f}_ppl", "A{n}/field-{f}", "TS{n}_{m}/{f}", "W1_{n}/{f}", "{i}/sample_{n}_{f}"],
)
def test_specimen_folders_are_joined_only_where_they_hold_parts(pattern):
    paths, _, truth = collection(pattern, 24)
    assert same_partition(groups_of_files(as_folders(paths), paths), truth)


def test_magnification_folders_are_not_taken_for_specimens():
    paths, labels, _ = collection("{m}/sample_{n}_{f}", 24)
    assert same_partition(groups_of_files(as_folders(paths), paths), labels)


def test_one_section_filed_under_two_classes_stays_in_one_fold():
    paths = [*collection("TS{n}/{f}", 24)[0], "class0/TS1/9.jpg"]
    groups = groups_of_files(as_folders(paths), paths)
    assert (groups[0] == groups[-1], len(set(groups))) == (True, 24)


def test_numbers_that_restart_in_each_well_do_not_join_the_wells():
    paths = [(f"W{w}/S{n}_{f}.jpg", w, n) for w in range(6) for n in range(8) for f in (1, 2)]
    items = [item(path, [path], f"class{n % 2}", f"W{w}") for path, w, n in paths]
    assert same_partition(group(items, "thin-section", "well").groups, [w for _, w, _ in paths])


@pytest.mark.parametrize(
    ("trained", "new", "is_seen"),
    [
        ("TS-{n}/field-{f}", "class0/TS-3/field-9.jpg", True),
        ("TS-{n}/field-{f}", "class0/ts03_9.jpg", True),
        ("A{n}/IMG_{i}", "class0/A3_9.jpg", True),
        ("A{n}_{f}", "class0/A3/9.jpg", True),
        ("A{n}_{f}", "class0/A3_9.jpg", True),
        ("A{n}_{f}", "class0/A99_1.jpg", False),
        ("TS-{n}/field-{f}", "class0/TS-99/field-1.jpg", False),
        ("TS-{n}/{f}_ppl", "class0/TS-99/1_ppl.jpg", False),
        ("W1_sample_{n}_{f}", "class0/W2_sample_3_1.jpg", False),
        ("IMG_{i:04}", "class0/IMG_0009.jpg", False),
    ],
)
@pytest.mark.parametrize("in_folders", [True, False])
def test_a_new_field_of_a_training_specimen_is_known_in_any_layout(
    trained, new, is_seen, in_folders
):
    training = [Identity.of(each) for each in as_folders(collection(trained)[0])]
    items = as_folders([new]) if in_folders else as_files([new], ["class0"])
    assert bool(seen(items, training, "thin-section", by_name=True)) == is_seen
    assert not seen(items, training, "thin-section", by_name=False)
