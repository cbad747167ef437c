"""Files that a release wrote must open, and answer the same, in every later one.

Never write them again. They were trained on `pattern`, and their backbone has one layer.
"""

import shutil

import numpy as np
import pandas as pd
import pytest
from reviewing import session_of
from stored_files import STORED, pattern
from stored_rock import write_checks

import microfacies
from microfacies.record import ANSWER_COLUMNS
from microfacies.views.fingerprint import Relief, take_fingerprint
from microfacies.views.view import View


@pytest.mark.parametrize("name", ["texture-1", "cnn-gap-1"])
def test_a_stored_model_repeats_its_stored_results(name, tmp_path):
    then = microfacies.load_results(shutil.copytree(STORED / name, tmp_path / name))
    now = microfacies.predict(STORED / f"{name}.zip", [pattern(20), pattern(21)])
    assert now.run["model"]["sha256"] == then.run["model"]["sha256"]
    assert (
        now.specimens.predicted.tolist() == then.specimens.predicted.tolist() == ["fine", "coarse"]
    )
    np.testing.assert_allclose(now.views.p_fine, then.views.p_fine, atol=2e-3)


@pytest.mark.parametrize("name", ["texture-2", "mlp-2", "texture-3", "mlp-3"])
def test_a_later_model_repeats_its_answers(name, tmp_path):
    then = microfacies.load_results(shutil.copytree(STORED / name, tmp_path / name))
    now = microfacies.predict(STORED / f"{name}.zip", [pattern(20), pattern(21)])
    assert now.run["model"]["sha256"] == then.run["model"]["sha256"]
    unsteady = ("reason", "nearest_2", "nearest_3")  # Rounding can change these.
    columns = [column for column in then.specimens if column not in (*unsteady, *ANSWER_COLUMNS)]
    pd.testing.assert_frame_equal(now.specimens[columns], then.specimens[columns], rtol=0.05)


@pytest.mark.parametrize("name", ["texture-3", "mlp-3"])
def test_a_model_of_format_3_keeps_its_gauges_and_its_reliefs(name):
    model = microfacies.load_model(STORED / f"{name}.zip")
    whole = Relief.of(take_fingerprint(View(pattern(0), (0, 0, 80, 60)))).unpack_signs()
    kept = Relief.of(model.training[0].fingerprints[0]).unpack_signs()
    assert (kept == whole)[kept != 0].mean() > 0.95
    (row,) = microfacies.predict(model, np.tile(pattern(20), (4, 4, 1))).specimen_rows
    assert "magnification" in row["reason"]


def test_stored_decisions_outlast_a_new_prediction(tmp_path):
    folder = shutil.copytree(STORED / "texture-2", tmp_path / "results")
    microfacies.predict(STORED / "texture-2.zip", [pattern(20), pattern(21)], folder)
    (state,) = microfacies.load_results(folder).decisions.standing.values()
    decision = state.decision
    assert (decision.label, decision.action, state.note) == ("coarse", "corrected", "A note")


def test_a_review_of_format_3_gives_its_table_its_log_and_its_keys(tmp_path):
    stored = STORED / "labelling-3"
    folder = shutil.copytree(stored, tmp_path / "labelling")
    then = pd.read_csv(stored / "specimens.csv")[list(ANSWER_COLUMNS)].fillna("")
    results = microfacies.load_results(folder)
    assert results.specimens[list(ANSWER_COLUMNS)].fillna("").equals(then)
    with pytest.warns(UserWarning, match="labels have changed"):
        microfacies.export(folder, tmp_path / "log.csv")
    assert (tmp_path / "log.csv").read_bytes() == (stored / "log.csv").read_bytes()
    session = session_of(tmp_path / "checks", folder, write_checks(tmp_path / "checks"))
    assert session.decisions.standing == results.decisions.standing
    assert session.list_classes() == {"fine": 0, "coarse": 2}
