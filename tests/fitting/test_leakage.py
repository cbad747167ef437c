"""Which new specimens a model was trained on."""

import numpy as np
import pytest
from drawn_items import as_files, as_folders, items, rock
from named_files import collection

from microfacies.embedding.groups import Identity
from microfacies.fitting.leakage import find_leaks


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
    leaks = find_leaks(items, training, "thin-section", by_name=True)
    assert bool(leaks.reasons) == leaks.is_by_name == is_seen
    assert not find_leaks(items, training, "thin-section", by_name=False).reasons


def test_a_model_knows_the_rock_that_it_saw_and_an_old_one_its_copies():
    wide = rock(0, (150, 400))
    training = [Identity.of(item).thin() for item in items(wide[:, :200], rock(1), label="B")]
    new = items(rock(2), wide[:, 100:300], wide[:, 200:], np.rot90(rock(1)))
    assert find_leaks(new, training, "thin-section", by_name=False).reasons == {
        1: "shows the same rock as IMG_B0000.jpg, a training specimen",
        2: "is joined by pairs or overlaps to IMG_B0000.jpg, a training specimen",
        3: "shows IMG_B0001.jpg, a training specimen",
    }
    old = [Identity(**vars(m) | {"fingerprints": (m.fingerprints[0][:256],)}) for m in training]
    assert list(find_leaks(new, old, "thin-section", by_name=False).reasons) == [3]


def test_only_a_match_that_rests_on_a_name_is_by_name():
    (old,) = as_files(["A/TS14_1.jpg"], ["A"])
    leaks = find_leaks([old], [Identity.of(old)], "thin-section", by_name=True)
    assert (list(leaks.reasons), leaks.is_by_name) == ([0], False)
