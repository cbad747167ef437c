import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from section_sheets import CLASSES, GRAININESS, MUD, SHARES, write_sheet

import microfacies
from microfacies import MicrofaciesError
from microfacies.embedding.graph import Graph
from microfacies.fitting import fit
from microfacies.results.gallery import Gallery
from microfacies.synthetic.sections import draw_section


@pytest.fixture
def graph_runs(monkeypatch):
    runs, run = [], Graph.__call__
    monkeypatch.setattr(Graph, "__call__", lambda self, image: runs.append(1) or run(self, image))
    return runs


def test_evaluate_writes_the_result_files_and_they_open_again(sections, tmp_path):
    results = microfacies.evaluate(sections, tmp_path)
    specimens, views = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("specimens", "views"))
    answer = ["answer", "answer_source", "review_by", "review_note"]
    answer += ["predicted", "confidence", "second", "mixed", "status", "reason"]
    nearest = ["nearest_1", "nearest_2", "nearest_3"]
    assert list(specimens) == ["specimen", *answer, *SHARES, "label", "method", "fold", *nearest]
    assert list(views)[:8] == [
        "specimen",
        "path",
        "index",
        "x",
        "y",
        "width",
        "height",
        "predicted",
    ]
    assert (len(specimens), len(views), specimens.fold.nunique()) == (12, 36, 4)
    pooled = views.groupby("specimen", sort=False)[SHARES].mean()
    assert pooled.idxmax(axis=1).tolist() == [f"p_{name}" for name in specimens.predicted]
    np.testing.assert_allclose(specimens[SHARES].sum(axis=1), 1, atol=1e-5)
    run = json.loads((tmp_path / "run.json").read_text())
    accuracy = (specimens.predicted == specimens.label).mean()
    assert run["metrics"]["texture"]["specimens"]["accuracy"] == accuracy >= 0.75
    assert results.metrics.loc[("texture", "specimens"), "accuracy"] == accuracy
    assert microfacies.load_results(tmp_path) == results


def test_only_new_pixels_are_embedded(model_path, sections, tmp_path, graph_runs):
    copied = shutil.copytree(sections, tmp_path / "data")
    sheet = write_sheet(copied, tmp_path / "s.csv", colour=["dark", "pale"] * 6)
    before = microfacies.evaluate(copied, labels=sheet, target="colour").views
    assert not graph_runs
    changed = copied / "Mudstone/TS-0/field-1.jpg"
    stamp = changed.stat()
    Image.fromarray(draw_section("Grainstone", 77, fields=1)[0]).save(changed)
    os.utime(changed, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    after = microfacies.evaluate(copied, labels=sheet, target="colour").views
    assert len(graph_runs) == 6 + 5  # The view with its copies, and the screen's shots.
    assert not before.equals(after)


def test_a_broken_nested_run_resumes_where_it_stopped(sections, monkeypatch):
    fits, real = [], fit.fit

    def failing(*arguments):
        fits.append(1)
        if len(fits) == 6:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(fit, "fit", failing)
    with pytest.raises(KeyboardInterrupt):
        microfacies.evaluate(sections, nested=True, seed=41, jobs=1)
    results = microfacies.evaluate(sections, nested=True, seed=41, jobs=1)
    assert len(fits) == 12 + 1
    table = results.specimens
    assert len(table) == 12 * 3
    assert (table.fold != table.validation_fold).all()
    views = results.views
    by_model = (views.predicted == views.label).groupby([views.fold, views.validation_fold]).mean()
    spread = results.run["metrics"]["texture"]["over_models"]["views"]["accuracy"]
    assert spread == pytest.approx([by_model.mean(), by_model.std(ddof=0)])


def test_test_labels_never_reach_the_fit(sections, tmp_path):
    folds = np.repeat([1, 2, 3, 4], 3)
    honest = write_sheet(sections, tmp_path / "a.csv", fold=folds)
    lying = write_sheet(sections, tmp_path / "b.csv", fold=folds, label=CLASSES[::-1] + CLASSES * 3)
    one, two = (microfacies.evaluate(sections, labels=s).specimens for s in (honest, lying))
    assert one.fold.tolist() == [str(fold) for fold in folds]
    answer = [*SHARES, "nearest_1"]
    assert one[answer][:3].equals(two[answer][:3])
    assert not one[SHARES][3:].equals(two[SHARES][3:])


def test_group_by_holds_out_whole_wells(sections, tmp_path):
    sheet = write_sheet(sections, tmp_path / "s.csv", Well=np.repeat(["W1", "W2", "w1 ", "W3"], 3))
    table = microfacies.evaluate(sections, labels=sheet, group_by="well").specimens
    assert table.groupby(table.well.str.upper()).fold.nunique().tolist() == [1, 1, 1]
    assert table.fold.nunique() == 3


def test_copies_under_camera_names_stay_in_one_fold(sections, tmp_path):
    for number, field in enumerate(sorted(sections.glob("*/*/field-1.jpg"))):
        (folder := tmp_path / field.parts[-3]).mkdir(exist_ok=True)
        shutil.copy(field, folder / f"IMG_{number:04}.jpg")
        Image.open(field).resize((400, 300)).rotate(180).save(folder / f"IMG_{number + 50:04}.png")
    results = microfacies.evaluate(tmp_path)
    table = results.specimens
    assert (table.groupby(table.specimen.str[-8:-4].astype(int) % 50).fold.nunique() == 1).all()
    assert "each file taken as its own specimen; 12 near-duplicates" in results.run["grouping"]


def test_a_bad_image_fails_its_specimen_and_a_rare_class_stops_nothing(sections, tmp_path):
    copied = shutil.copytree(sections, tmp_path / "data")
    (copied / "Mudstone/TS-0/field-2.jpg").write_text("not an image")
    (copied / "Rudstone").mkdir()
    Image.fromarray(draw_section("Packstone", 5, fields=1)[0]).save(copied / "Rudstone/one.png")
    results = microfacies.evaluate(copied)
    failed = results.specimens.query("status == 'failed'")
    assert failed.specimen.tolist() == ["Mudstone/TS-0"]
    assert "field-2.jpg is empty, damaged" in failed.reason.item()
    assert results.run["scored"]["specimens"] == 11
    assert list(results.run["left_out"]) == ["Rudstone/one.png"]


def test_a_saved_model_is_not_scored_on_what_it_has_seen(model_path, sections, tmp_path):
    (folder := tmp_path / "Mudstone").mkdir()
    Image.open(sections / "Mudstone/TS-0/field-1.jpg").resize((320, 240)).save(folder / "a.png")
    with pytest.raises(MicrofaciesError, match="Nothing is left to score"):
        microfacies.evaluate(tmp_path, model=model_path)
    (folder / "TS-3").mkdir()
    Image.fromarray(draw_section("Mudstone", 3, fields=4)[3]).save(folder / "TS-3/field-4.png")
    Image.fromarray(draw_section("Mudstone", 91, fields=1)[0]).save(folder / "new.png")
    results = microfacies.evaluate(tmp_path, model=model_path)
    assert results.specimens.specimen.tolist() == ["Mudstone/new.png"]
    assert results.run["left_out"] == {
        "Mudstone/TS-3": "is named like Mudstone/TS-3, a training specimen",
        "Mudstone/a.png": "shows Mudstone/TS-0, a training specimen",
    }
    assert len(microfacies.evaluate(tmp_path, model=model_path, ignore_names=True).specimens) == 2


def test_an_unknown_method_is_refused(sections):
    with pytest.raises(MicrofaciesError, match='no method "svm"'):
        microfacies.evaluate(sections, method="svm")


def test_a_folds_map_comes_from_the_model_of_that_fold(sections):
    results = microfacies.evaluate(sections)
    row = results.view_rows[0]
    maps = [
        Gallery.of(results).measure_support(row | {"fold": f}, "Mudstone")
        for f in ("1", "2", "none")
    ]
    assert not np.allclose(maps[0], maps[1])
    assert maps[2] is None
    folds = results.specimens.set_index("specimen").fold
    nearest = results.specimens.nearest_1.map(lambda key: results.run["examples"][key]["specimen"])
    assert (nearest.map(folds) != results.specimens.fold).all()


def test_a_copy_under_another_class_and_a_telling_well_are_noticed(sections, tmp_path):
    data = shutil.copytree(sections, tmp_path / "data")
    shutil.copy(data / "Mudstone/TS-0/field-1.jpg", data / "Grainstone/TS-2/copy.jpg")
    run = microfacies.evaluate(data, labels=write_sheet(data, tmp_path / "s.csv", well=str)).run
    assert [each["labels"] for each in run["checks"]["duplicates"]] == [["Mudstone", "Grainstone"]]
    assert [each["fact"] for each in run["checks"]["shortcuts"]] == ["well"]
    assert "--group-by well" in " ".join(run["notes"])
    even = write_sheet(sections, tmp_path / "t.csv", well=list("AAABBBCCCDDD"))
    checks = microfacies.evaluate(sections, labels=even).run["checks"]
    assert checks["shortcuts"] == checks["duplicates"] == []


def test_a_wrong_label_is_the_most_disputed(sections, tmp_path):
    labels = ["Grainstone", "Wackestone", "Grainstone", *list(GRAININESS) * 3]
    sheet = write_sheet(sections, tmp_path / "s.csv", label=labels)
    first = microfacies.evaluate(sections, labels=sheet).run["checks"]["disputed"][0]
    assert (first["specimen"], first["predicted"]) == ("Mudstone/TS-0", "Mudstone")


def test_transitional_labels_are_scored_apart(sections, model_path, tmp_path):
    labels = ["M/W", "wackestone-packstone", "mudstone/wackestone", *list(GRAININESS) * 3]
    sheet = write_sheet(sections, tmp_path / "s.csv", label=labels)
    results = microfacies.evaluate(sections, labels=sheet)
    metrics, predicted = results.run["metrics"]["texture"], results.specimens.predicted
    assert results.run["classes"] == list(GRAININESS)
    either = [("Mudstone", "Wackestone"), ("Wackestone", "Packstone"), ("Mudstone", "Wackestone")]
    right = sum(answer in pair for answer, pair in zip(predicted[:3], either, strict=True))
    assert metrics["transitional"] == {"count": 3, "right": right}
    assert metrics["specimens"]["count"] == len(microfacies.train(sections, labels=sheet).training)
    assert metrics["specimens"]["count"] == 9


def test_values_that_a_log_cannot_take_are_named_by_row(sections, tmp_path):
    sheet = write_sheet(sections, tmp_path / "s.csv", k=["0", "<0.01", *np.arange(10) + 0.5])
    with pytest.raises(MicrofaciesError, match=r's\.csv, rows 2 \("0"\), 3 \("<0.01"\)'):
        microfacies.evaluate(sections, labels=sheet, target="k", log_target=True)


def test_specimen_folders_taken_for_classes_are_noticed(sections, tmp_path):
    for folder in sections.glob("*/*"):
        shutil.copytree(folder, tmp_path / folder.name)
    assert "look like specimens" in " ".join(microfacies.evaluate(tmp_path).run["notes"])


def test_the_settings_are_the_shared_options_that_were_given(sections, model_path, tmp_path):
    sheet = write_sheet(sections, tmp_path / "s.csv")
    run = microfacies.evaluate(sections, labels=sheet, folds=3, slices=None, report=False).run
    own = {"nested": False, "method": ["texture"], "labels": str(sheet.resolve())}
    assert run["settings"] == {"folds": 3} | own
    options = {"model": model_path, "nested": False, "ignore_names": True, "min_lead": 0}
    run = microfacies.evaluate([MUD], labels=["Mudstone"], **options).run
    assert run["settings"] == {"min_lead": 0}
