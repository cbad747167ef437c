import csv
import json
import os
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import microfacies
from microfacies import MicrofaciesError
from microfacies.embedding.cameras import relight
from microfacies.embedding.graph import Graph
from microfacies.fitting import fit
from microfacies.synthetic.sections import thin_section

CLASSES = ["Mudstone", "Wackestone", "Grainstone"]
SHARES = [f"p_{name}" for name in CLASSES]


@pytest.fixture
def copied(sections, tmp_path):
    return shutil.copytree(sections, tmp_path / "data")


@pytest.fixture
def graph_runs(monkeypatch):
    runs, run = [], Graph.__call__
    monkeypatch.setattr(Graph, "__call__", lambda self, image: runs.append(1) or run(self, image))
    return runs


def sheet_of(sections, path, **columns):
    """One row a specimen folder, in the order of the specimens' numbers."""
    folders = sorted(sections.glob("*/*"), key=lambda folder: int(folder.name[3:]))
    table = {"path": [f"{f.parent.name}/{f.name}" for f in folders]}
    pd.DataFrame(table | {"label": [f.parent.name for f in folders]} | columns).to_csv(
        path, index=False
    )
    return path


def test_evaluate_writes_the_result_files_and_they_open_again(sections, tmp_path):
    results = microfacies.evaluate(sections, tmp_path)
    specimens, views = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("specimens", "views"))
    answer = ["predicted", "confidence", "second", "mixed", "status", "reason"]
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


def test_jobs_and_the_cache_do_not_change_the_result(sections, cache, tmp_path, monkeypatch):
    first = microfacies.train(sections, jobs=3)
    shutil.copytree(cache / "backbones", tmp_path / "backbones")
    monkeypatch.setenv("MICROFACIES_CACHE", str(tmp_path))
    second = microfacies.train(sections, jobs=1)
    assert replace(second, date=first.date).sha256 == first.sha256  # Midnight may lie between.


def test_only_new_pixels_are_embedded(model_path, copied, tmp_path, graph_runs):
    sheet = sheet_of(copied, tmp_path / "s.csv", colour=["dark", "pale"] * 6)
    before = microfacies.evaluate(copied, labels=sheet, target="colour").views
    assert not graph_runs
    changed = copied / "Mudstone/TS-0/field-1.jpg"
    stamp = changed.stat()
    Image.fromarray(thin_section("Grainstone", 77, fields=1)[0]).save(changed)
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
    honest = sheet_of(sections, tmp_path / "a.csv", fold=folds)
    lying = sheet_of(sections, tmp_path / "b.csv", fold=folds, label=CLASSES[::-1] + CLASSES * 3)
    one, two = (microfacies.evaluate(sections, labels=s).specimens for s in (honest, lying))
    assert one.fold.tolist() == [str(fold) for fold in folds]
    answer = [*SHARES, "nearest_1"]
    assert one[answer][:3].equals(two[answer][:3])
    assert not one[SHARES][3:].equals(two[SHARES][3:])


def test_group_by_holds_out_whole_wells(sections, tmp_path):
    sheet = sheet_of(sections, tmp_path / "s.csv", Well=np.repeat(["W1", "W2", "w1 ", "W3"], 3))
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


def test_a_bad_image_fails_its_specimen_and_a_rare_class_stops_nothing(copied):
    (copied / "Mudstone/TS-0/field-2.jpg").write_text("not an image")
    (copied / "Rudstone").mkdir()
    Image.fromarray(thin_section("Packstone", 5, fields=1)[0]).save(copied / "Rudstone/one.png")
    results = microfacies.evaluate(copied)
    failed = results.specimens.query("status == 'failed'")
    assert failed.specimen.tolist() == ["Mudstone/TS-0"]
    assert "field-2.jpg is empty, damaged" in failed.reason.item()
    assert results.run["scored"]["specimens"] == 11
    assert list(results.run["left_out"]) == ["Rudstone/one.png"]


def test_one_class_is_refused(copied):
    for name in CLASSES[1:]:
        shutil.rmtree(copied / name)
    with pytest.raises(MicrofaciesError, match='only one class, "Mudstone"'):
        microfacies.train(copied)


def test_arrays_and_files_give_one_answer_under_any_lamp(model_path, tmp_path):
    fields = thin_section("Grainstone", 90, fields=2)
    for number, field in enumerate(fields):
        Image.fromarray(field).save(tmp_path / f"{number}.png")
    from_files = microfacies.predict(model_path, tmp_path, specimens="folders").specimens
    lit = [relight(field, np.random.default_rng(1)) for field in fields]
    model = microfacies.load_model(model_path)
    from_arrays = microfacies.predict(model, {"plain": fields, "relit": lit}).specimens
    assert from_arrays.predicted.tolist() == ["Grainstone"] * 2
    np.testing.assert_allclose(from_files[SHARES], from_arrays[SHARES][:1], atol=1e-5)


def test_training_on_arrays_with_too_few_to_score_says_so(tmp_path):
    fields = [thin_section(name, 3, fields=1)[0] for name in CLASSES]
    model = microfacies.train(fields, tmp_path / "m", labels=CLASSES)
    assert not model.run["metrics"]
    assert "has no score" in model.run["notes"][0]
    fresh, saved = (microfacies.predict(m, fields).specimens for m in (model, tmp_path / "m"))
    assert fresh.equals(saved)
    assert fresh.predicted.tolist() == CLASSES


def test_a_saved_model_is_not_scored_on_what_it_has_seen(model_path, sections, tmp_path):
    (folder := tmp_path / "Mudstone").mkdir()
    Image.open(sections / "Mudstone/TS-0/field-1.jpg").resize((320, 240)).save(folder / "a.png")
    with pytest.raises(MicrofaciesError, match="Nothing is left to score"):
        microfacies.evaluate(tmp_path, model=model_path)
    (folder / "TS-3").mkdir()
    Image.fromarray(thin_section("Mudstone", 3, fields=4)[3]).save(folder / "TS-3/field-4.png")
    Image.fromarray(thin_section("Mudstone", 91, fields=1)[0]).save(folder / "new.png")
    results = microfacies.evaluate(tmp_path, model=model_path)
    assert results.specimens.specimen.tolist() == ["Mudstone/new.png"]
    assert results.run["left_out"] == {
        "Mudstone/TS-3": "is named like Mudstone/TS-3, a training specimen",
        "Mudstone/a.png": "shows Mudstone/TS-0, a training specimen",
    }
    assert len(microfacies.evaluate(tmp_path, model=model_path, ignore_names=True).specimens) == 2


def test_the_model_file_is_plain_data_that_names_no_folder(model_path, sections):
    with zipfile.ZipFile(model_path) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "npy", "onnx"}
    assert str(sections.parent).encode() not in model_path.read_bytes()


def test_a_damaged_or_newer_model_is_refused(model_path, tmp_path):
    content = bytearray(model_path.read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "damaged").write_bytes(content)
    with pytest.raises(MicrofaciesError, match="damaged or is not a microfacies model"):
        microfacies.load_model(tmp_path / "damaged")
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("manifest.json", '{"format_version": 99, "written_by": "9.0"}')
    with pytest.raises(MicrofaciesError, match=r"newer format.*Upgrade"):
        microfacies.load_model(tmp_path / "newer")


def test_a_failed_save_leaves_the_old_model(model_path, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(MicrofaciesError, match="No space left"):
        microfacies.load_model(model_path).save(tmp_path / "m")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("m", "old")]


def test_nothing_of_the_users_is_overwritten(model_path, sections, tmp_path):
    (tmp_path / "specimens.csv").write_text("mine")
    with pytest.raises(MicrofaciesError, match="inside the data folder"):
        microfacies.predict(model_path, sections, sections / "results")
    with pytest.raises(MicrofaciesError, match=r"holds specimens\.csv"):
        microfacies.predict(model_path, sections, tmp_path)
    with pytest.raises(MicrofaciesError, match="is not a model"):
        microfacies.train(sections, tmp_path / "specimens.csv")


def test_results_never_replace_the_sheet_that_they_came_from(model_path, sections, tmp_path):
    microfacies.predict(model_path, sections / "Mudstone/TS-0", tmp_path)
    with pytest.raises(MicrofaciesError, match="would replace"):
        microfacies.predict(model_path, sections, tmp_path, labels=tmp_path / "views.csv")


def test_a_name_that_is_not_utf8_and_a_numpy_number_are_stored(model_path, tmp_path):
    data = {"l\udce2mina": thin_section("Mudstone", 8, fields=1)}
    results = microfacies.predict(model_path, data, tmp_path, jobs=np.int64(1))
    assert microfacies.load_results(tmp_path) == results


def test_a_sheets_other_columns_are_carried_as_text(model_path, sections, tmp_path):
    (sheet := tmp_path / "s.csv").write_text(
        "path,specimen,status,dip\nMudstone/TS-0,=1+1,cut,-4.5"
    )
    microfacies.predict(model_path, sections, tmp_path / "out", labels=sheet)
    (row,) = csv.DictReader((tmp_path / "out/specimens.csv").read_text().splitlines())
    assert (row["specimen"], row["sheet_status"], row["dip"]) == ("'=1+1", "cut", "-4.5")


def test_a_misspelt_option_is_not_ignored(sections):
    with pytest.raises(TypeError, match="groupby"):
        microfacies.evaluate(sections, groupby="well")
    with pytest.raises(MicrofaciesError, match='no method "svm"'):
        microfacies.evaluate(sections, method="svm")
