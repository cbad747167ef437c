"""What a model may not accept: a common class's easy wins, a guess, and real rock in the demo."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from stored_files import pattern

import microfacies
from microfacies.catalog.specimen import Specimen
from microfacies.embedding.prepared import CONTRASTS
from microfacies.methods.method import Examples
from microfacies.methods.ridge import fit_ridge
from microfacies.synthetic.files import Order, write_plug, write_section
from microfacies.targets.calibration import Calibration
from microfacies.targets.classes import Classes
from microfacies.targets.number import Number
from microfacies.targets.task import choose_log

COMMON = Classes(("common", "rare"), calibration=Calibration(shares=[0.9, 0.1]))


@pytest.mark.parametrize(
    ("chance", "status"), [(0.95, "accepted"), (0.85, "review"), (0.2, "accepted")]
)
def test_a_class_is_not_accepted_only_for_being_common(chance, status):
    columns = COMMON.specimen_columns(np.array([chance, 1 - chance]), 1, None)
    assert columns["status"] == status
    assert status == "accepted" or "may be rare" in columns["reason"]


@given(st.lists(st.floats(0.01, 1), min_size=3, max_size=3))
def test_among_equally_common_classes_only_the_rule_refers(weights):
    plain, pooled = Classes(tuple("abc")), np.array(weights) / sum(weights)
    even = replace(plain, calibration=Calibration(shares=[1 / 3] * 3))
    assert even.specimen_columns(pooled, 1, None) == plain.specimen_columns(pooled, 1, None)


def test_a_rare_class_is_found_or_referred():
    rng = np.random.default_rng(0)
    codes = (np.arange(3000) % 12 == 0).astype(int)
    rows = rng.normal(size=(3000, 4)).astype(np.float32) + np.float32(codes[:, None])
    target, labels = Classes(COMMON.names), [COMMON.names[code] for code in codes[:600]]
    inputs = list(np.pad(rows[:600, None], [(0, 0), (0, CONTRASTS), (0, 0)]))
    head, held_out = fit_ridge(
        Examples(inputs, target.encode_labels(labels), np.arange(600), target.measure_loss), 0
    )
    target = target.calibrate(labels, list(held_out[:, None]))
    answers = [target.specimen_columns(each, 1, None) for each in target.estimate(head(rows[600:]))]
    accepted = np.array([each["status"] == "accepted" for each in answers])
    as_common = np.array([each["predicted"] == "common" for each in answers])
    assert accepted.mean() > 0.6
    assert (accepted & as_common)[codes[600:] == 1].mean() < 0.2


@pytest.mark.parametrize("task", ["classes", "number"])
def test_a_model_that_does_not_beat_the_baseline_accepts_nothing(task, tmp_path):
    rng = np.random.default_rng(0)
    images = list(rng.integers(0, 256, (20, 40, 40), np.uint8))
    labels = ["a"] * 17 + ["b"] * 3 if task == "classes" else rng.uniform(1, 2, 20).round(3)
    assert set(microfacies.evaluate(images, labels=labels, folds=3).specimens.status) == {"review"}
    model = microfacies.train(images, tmp_path / "m", labels=labels, folds=3)
    for each in (model, tmp_path / "m"):
        (row,) = microfacies.predict(each, images[0]).specimen_rows
        assert row["status"] == "review"
        assert "not clearly better than always naming" in row["reason"]


@pytest.mark.parametrize(
    ("values", "is_log", "note"),
    [
        (np.geomspace(0.01, 2000, 30), True, "its logarithm is fitted"),
        ([0, *np.geomspace(0.01, 2000, 30)], False, "it is 0 for s0"),
        (np.linspace(0.004, 0.3, 30), False, None),
        (np.geomspace(2, 9, 30), False, None),
        ([-1, *np.geomspace(0.01, 2000, 30)], False, None),
    ],
)
def test_the_logarithm_is_chosen_for_a_skewed_number(values, is_log, note):
    specimens = [Specimen(f"s{at}", (), f"{value:f}") for at, value in enumerate(values)]
    chosen, notes = choose_log(specimens, "k")
    assert (chosen, [note in each for each in notes]) == (is_log, [True] * bool(note))


def test_the_user_can_turn_the_logarithm_down():
    images, labels = [pattern(n) for n in range(6)], [0.011, 950.5, 0.025, 1200.5, 0.4, 30.5]
    runs = [microfacies.train(images, labels=labels, **o).run for o in ({}, {"log_target": False})]
    assert [run["target"]["log"] for run in runs] == [True, False]


def test_an_estimate_below_zero_is_not_accepted_as_zero():
    target = Number(pooled_margin=5, single_margin=5, specimens=20, span=(0.1, 50))
    columns = target.specimen_columns(np.array([-1.0, -6, 4]), 1, None)
    assert (columns["predicted"], columns["status"]) == (0, "review")


def test_max_error_rests_on_more_than_the_fold_that_a_fit_stopped_on(sections):
    options = {"method": "mlp", "max_epochs": 10, "max_error": 0.01}
    notes = microfacies.evaluate(sections, **options).run["notes"]
    assert "because 9 held-out specimens are too few" in " ".join(notes)


@pytest.mark.parametrize("kind", ["thin-section", "ct"])
def test_a_model_of_the_demos_rock_says_so_and_accepts_no_other(kind, tmp_path):
    def write(order):
        return write_plug(order, (8, 128, 128)) if kind == "ct" else write_section(order)

    classes = ("Grainstone", "Stromatolite" if kind == "ct" else "Mudstone")
    for number, label in enumerate(classes * 2):
        path = write(Order(tmp_path / "rock" / label / f"S{number}", label, number, marked=True))
    (new := tmp_path / "new").mkdir()
    (shutil.copy if kind == "ct" else shutil.copytree)(path, new / f"copy{path.suffix}")
    write(Order(new / "unmarked", label, number))
    microfacies.train(tmp_path / "rock", tmp_path / "m", slices=2, kind=kind)
    specimens = None if kind == "ct" else "folders"
    results = microfacies.predict(tmp_path / "m", new, tmp_path / "out", specimens=specimens)
    assert ["synthetic" in (row["reason"] or "") for row in results.specimen_rows] == [False, True]
    assert [results.specimen_rows[1][key] for key in ("status", "predicted")] == [
        "unfamiliar",
        None,
    ]
    assert "synthetic rock" in results.run["notes"][0]
    assert "None on real rock" in (tmp_path / "out/report.html").read_text()
    assert microfacies.info(tmp_path / "m")["synthetic"]
    assert (
        microfacies.load_results(tmp_path / "out").record.find_notes("synthetic")
        == results.run["notes"][:1]
    )


def test_a_network_notices_another_rock_as_the_default_does(sections):
    network = microfacies.train(sections, method="cnn-gap", max_epochs=1)
    stripes = np.zeros((360, 480, 3), np.uint8) + np.uint8(200 * (np.arange(480) % 7 < 3))[:, None]
    data = {
        "known": np.asarray(Image.open(sections / "Grainstone/TS-2/field-1.jpg")),
        "new": stripes,
    }
    statuses = microfacies.predict(network, data).specimens.status
    assert (statuses == "unfamiliar").tolist() == [False, True]
