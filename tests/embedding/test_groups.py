"""Grouping by names, on specimens whose pixels are all unrelated."""

import pytest
from drawn_items import as_files, as_folders, item
from named_files import collection, same_partition

from microfacies.embedding.groups import group_specimens


def groups_of_files(items, paths):
    groups = group_specimens(items, "thin-section").groups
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
    assert same_partition(
        group_specimens(items, "thin-section", "well").groups, [w for _, w, _ in paths]
    )


@pytest.mark.parametrize(("pattern", "is_ungrouped"), [("IMG_{i}", True), ("TS{n}/{f}_ppl", False)])
def test_a_grouping_says_where_files_stand_alone(pattern, is_ungrouped):
    paths, labels, _ = collection(pattern, 24)
    assert group_specimens(as_files(paths, labels), "thin-section").is_ungrouped is is_ungrouped
