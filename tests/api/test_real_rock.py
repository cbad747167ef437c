"""The published figures, on real rock. They skip where MICROFACIES_DATA is not set."""

import numpy as np
import pandas as pd
import pytest

import microfacies


def accuracy(results, level):
    return results.metrics.loc[("texture", level), "accuracy"]


def test_sycamore_on_its_fixed_folds(real_data):
    results = microfacies.evaluate(real_data / "sycamore", labels=real_data / "sycamore/labels.csv")
    assert accuracy(results, "views") >= 0.88
    assert accuracy(results, "specimens") >= 0.94


def test_sycamore_as_class_folders_puts_no_specimen_in_two_folds(real_data):
    table = microfacies.evaluate(real_data / "sycamore").specimens
    sheet = pd.read_csv(real_data / "sycamore/labels.csv").set_index("path")
    folds = table.groupby(table.specimen.map(sheet.specimen)).fold.nunique()
    assert folds.tolist() == [1] * 75


def test_shuffled_labels_score_at_chance(real_data, tmp_path):
    """The sheet names no specimens, so only the default grouping prevents a leak."""
    sheet = pd.read_csv(real_data / "sycamore/labels.csv")
    labels = sheet.groupby("specimen").label.first()
    labels[:] = np.random.default_rng(0).permutation(labels)
    sheet.assign(label=sheet.specimen.map(labels))[["path", "label"]].to_csv(tmp_path / "s.csv")
    results = microfacies.evaluate(real_data / "sycamore", labels=tmp_path / "s.csv")
    assert results.metrics.balanced_accuracy.max() == pytest.approx(0.25, abs=0.1)


def test_gulf(real_data):
    results = microfacies.evaluate(real_data / "gulf")
    assert accuracy(results, "views") >= 0.84
    assert "each file taken as its own specimen" in results.run["grouping"]


def test_a_real_workbook_with_rare_classes(real_data):
    folder = real_data / "arab-d"
    options = {"path_column": "TS_Path", "target": "PRT"}
    results = microfacies.evaluate(folder, labels=folder / "CO3_TS_Image.xlsx", **options)
    assert len(results.specimens) + len(results.run["left_out"]) == 80
    assert any("Too small to score" in note for note in results.run["notes"])
    assert results.specimens.depth[0] == "5609.6"
