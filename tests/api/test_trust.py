"""Unfamiliar rock, evidence, numbers, lights and the checks on a training set, through the API."""

import shutil
import zipfile

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import microfacies
from microfacies import MicrofaciesError
from microfacies.results.gallery import Gallery
from microfacies.synthetic.plugs import plug
from microfacies.synthetic.sections import thin_section

MUD, GRAINS = (thin_section(name, 60, fields=1)[0] for name in ("Mudstone", "Grainstone"))
GRAININESS = {"Mudstone": 0.05, "Wackestone": 0.3, "Grainstone": 0.7}


def sheet_of(sections, path, **columns):
    """One row a specimen. A column is a list, or a function of the specimen's class."""
    folders = sorted(sections.glob("*/*"), key=lambda folder: int(folder.name[3:]))
    table = pd.DataFrame({"path": [f"{f.parent.name}/{f.name}" for f in folders]})
    table["label"] = labels = [f.parent.name for f in folders]
    for name, column in columns.items():
        table[name] = list(map(column, labels)) if callable(column) else column
    table.to_csv(path, index=False)
    return path


def test_what_is_unlike_the_training_set_is_said_to_be_and_why(model_path):
    stripes = np.zeros_like(MUD) + (20 + 200 * (np.arange(480) % 7 < 3))[:, None] * [1, 0.8, 0.5]
    scan = plug("Spherulite", 1, (8, 320, 320)).volume[4, 90:230, 90:230]
    data = {
        "familiar": GRAINS,
        "unlike the training rock": stripes.astype(np.uint8),
        "blurred": cv2.GaussianBlur(GRAINS, (0, 0), 8),
        "blank": np.full_like(MUD, 200),
        "another kind of scan": scan,
        "pixels across": GRAINS[:20, :20],
    }
    table = microfacies.predict(model_path, data).specimens.set_index("specimen")
    assert table.status.tolist() == ["accepted"] + ["unfamiliar"] * 5
    assert [name for name, reason in table.reason[1:].items() if name not in reason] == []
    assert table.confidence["blank"] == pytest.approx(1 / 3, abs=1e-5)


def test_a_blank_field_refers_its_specimen_and_is_never_learnt_from(model_path, sections, tmp_path):
    blank = np.zeros_like(MUD)
    (row,) = microfacies.predict(model_path, {"s": [MUD, MUD[::-1], blank]}).specimen_rows
    assert (row["status"], row["reason"]) == ("review", "one of its views is blank")
    data = shutil.copytree(sections, tmp_path / "data")
    Image.fromarray(blank).save(data / "Mudstone/TS-0/black.png")
    assert "black.png is blank" in microfacies.train(data).run["failed"]["Mudstone/TS-0"]


def test_the_map_finds_the_half_that_supports_each_class(model_path, tmp_path):
    (data := tmp_path / "data").mkdir()
    Image.fromarray(np.hstack([MUD[:, :240], GRAINS[:, 240:]])).save(data / "halves.png")
    microfacies.predict(model_path, data, tmp_path / "out", report=False)
    results = microfacies.load_results(tmp_path / "out")
    for name, sign in (("Mudstone", 1), ("Grainstone", -1)):
        left, right = np.array_split(Gallery.of(results).support(results.view_rows[0], name), 2, 1)
        assert sign * (left.mean() - right.mean()) > 0.1


def test_a_folds_map_comes_from_the_model_of_that_fold(sections):
    results = microfacies.evaluate(sections)
    row = results.view_rows[0]
    maps = [Gallery.of(results).support(row | {"fold": f}, "Mudstone") for f in ("1", "2", "none")]
    assert not np.allclose(maps[0], maps[1])
    assert maps[2] is None
    folds = results.specimens.set_index("specimen").fold
    nearest = results.specimens.nearest_1.map(lambda key: results.run["examples"][key]["specimen"])
    assert (nearest.map(folds) != results.specimens.fold).all()


def test_a_model_holds_pictures_only_when_asked(model_path, sections, tmp_path):
    microfacies.train(sections, tmp_path / "m", embed_examples=True)
    for path, count in ((model_path, 0), (tmp_path / "m", 36)):
        with zipfile.ZipFile(path) as archive:
            assert sum(name.endswith(".jpg") for name in archive.namelist()) == count
        results = microfacies.predict(path, GRAINS)
        key = results.specimen_rows[0]["nearest_1"]
        assert results.run["examples"][key]["label"] == "Grainstone"
        assert (Gallery(results.run).example(key, 99) is None) == (count == 0)
        assert microfacies.info(path)["pictures"] == count
    picture = cv2.resize(np.asarray(Image.open(sections / key)), (99, 74), interpolation=3)
    assert np.abs(Gallery(results.run).example(key, 99) - picture.astype(float)).mean() < 8


def test_a_copy_under_another_class_and_a_telling_well_are_noticed(sections, tmp_path):
    data = shutil.copytree(sections, tmp_path / "data")
    shutil.copy(data / "Mudstone/TS-0/field-1.jpg", data / "Grainstone/TS-2/copy.jpg")
    run = microfacies.evaluate(data, labels=sheet_of(data, tmp_path / "s.csv", well=str)).run
    assert [each["labels"] for each in run["checks"]["duplicates"]] == [["Mudstone", "Grainstone"]]
    assert [each["fact"] for each in run["checks"]["shortcuts"]] == ["well"]
    assert "--group-by well" in " ".join(run["notes"])
    even = sheet_of(sections, tmp_path / "t.csv", well=list("AAABBBCCCDDD"))
    checks = microfacies.evaluate(sections, labels=even).run["checks"]
    assert checks["shortcuts"] == checks["duplicates"] == []


def test_a_wrong_label_is_the_most_disputed(sections, tmp_path):
    labels = ["Grainstone", "Wackestone", "Grainstone", *list(GRAININESS) * 3]
    sheet = sheet_of(sections, tmp_path / "s.csv", label=labels)
    first = microfacies.evaluate(sections, labels=sheet).run["checks"]["disputed"][0]
    assert (first["specimen"], first["predicted"]) == ("Mudstone/TS-0", "Mudstone")


def test_transitional_labels_are_scored_apart(sections, model_path, tmp_path):
    labels = ["M/W", "wackestone-packstone", "mudstone/wackestone", *list(GRAININESS) * 3]
    sheet = sheet_of(sections, tmp_path / "s.csv", label=labels)
    results = microfacies.evaluate(sections, labels=sheet)
    metrics, predicted = results.run["metrics"]["texture"], results.specimens.predicted
    assert results.run["classes"] == list(GRAININESS)
    either = [("Mudstone", "Wackestone"), ("Wackestone", "Packstone"), ("Mudstone", "Wackestone")]
    right = sum(answer in pair for answer, pair in zip(predicted[:3], either, strict=True))
    assert metrics["transitional"] == {"count": 3, "right": right}
    assert metrics["specimens"]["count"] == len(microfacies.train(sections, labels=sheet).training)
    assert metrics["specimens"]["count"] == 9


def test_a_light_that_the_model_never_saw_is_referred(sections, tmp_path):
    plane = sheet_of(sections, tmp_path / "a.csv", Light=["PPL", "plane-polarised"] * 6)
    microfacies.train(sections, tmp_path / "m", labels=plane)
    new = sheet_of(sections, tmp_path / "b.csv", light=["XPL", "plane", ""] * 4)
    reasons = microfacies.predict(tmp_path / "m", sections, labels=new).specimens.reason
    assert reasons.fillna("").str.contains("crossed light").tolist() == [True, False, False] * 4


@pytest.mark.parametrize("method", ["texture", "mlp", "cnn-gap"])
def test_a_number_is_fitted_saved_and_predicted(method, sections, tmp_path):
    jitter = iter(range(12))
    sheet = sheet_of(sections, tmp_path / "s.csv", k=lambda n: GRAININESS[n] + next(jitter) / 999)
    options = {"target": "k", "method": method, "max_epochs": 1 if method == "cnn-gap" else None}
    model = microfacies.train(sections, tmp_path / "m", labels=sheet, **options)
    table = microfacies.predict(tmp_path / "m", [MUD, GRAINS]).specimens
    assert ((table.lower <= table.predicted) & (table.predicted < table.upper)).all()
    if method == "cnn-gap":
        assert "too few for a 90% interval" in " ".join(model.run["notes"])
    else:
        assert model.run["metrics"][method]["specimens"]["r2"] > 0.5
        assert table.predicted[0] < 0.3 < table.predicted[1]


def test_values_that_a_log_cannot_take_are_named_by_row(sections, tmp_path):
    sheet = sheet_of(sections, tmp_path / "s.csv", k=["0", "<0.01", *np.arange(10) + 0.5])
    with pytest.raises(MicrofaciesError, match=r's\.csv, rows 2 \("0"\), 3 \("<0.01"\)'):
        microfacies.evaluate(sections, labels=sheet, target="k", log_target=True)


def test_large_images_keep_a_texture_that_shrinking_would_lose():
    def field(seed):
        """Soft mottle under fine laminae or fine dots, which average to the same grey."""
        rng = np.random.default_rng(seed)
        mottle = cv2.resize(rng.normal(120, 20, (30, 40)), (2048, 1536), interpolation=2)
        y, x = np.ogrid[:1536, :2048]
        return (mottle + 25 * (-1) ** (y if seed % 2 else x + y)).clip(0, 255).astype(np.uint8)

    model = microfacies.train([field(n) for n in range(8)], labels=["dots", "laminae"] * 4)
    assert model.run["metrics"]["texture"]["specimens"]["accuracy"] == 1
    table = microfacies.predict(model, [field(20), field(21), field(22)[:600, :800]]).specimens
    assert table.predicted[:2].tolist() == ["dots", "laminae"]
    assert table.status[2] != "accepted"


def test_holding_out_wells_does_not_widen_what_is_familiar(sections, tmp_path):
    sheet = sheet_of(sections, tmp_path / "s.csv", well=list("AAABBBCCCDDD"))
    one, two = (microfacies.train(sections, labels=sheet, group_by=by) for by in (None, "well"))
    assert one.fitted.novelty.usual == two.fitted.novelty.usual


@pytest.mark.parametrize("method", ["texture", "mlp"])
def test_a_model_of_two_specimens_accepts_nothing(method):
    model = microfacies.train([MUD, GRAINS], labels=["mud", "grains"], method=method)
    (row,) = microfacies.predict(model, MUD).specimen_rows
    assert (row["status"], "too few specimens" in row["reason"]) == ("review", True)


def test_a_number_is_never_read_from_another_column(sections, tmp_path):
    values = [GRAININESS[name] + at / 999 for at, name in enumerate(list(GRAININESS) * 4)]
    sheet = sheet_of(sections, tmp_path / "s.csv", label=[1, 2] * 6, k=values)
    model = microfacies.train(sections, labels=sheet, target="k", folds=12)
    table = microfacies.predict(model, sections, labels=sheet).specimens
    assert table.label.tolist() == pytest.approx(values)
    codes = sheet_of(sections, tmp_path / "t.csv", label=[1, 2] * 6)
    table = microfacies.predict(model, sections, labels=codes).specimens
    assert ("label" in table, table.sheet_label[0]) == (False, "1")
    with pytest.raises(MicrofaciesError, match='no column "k"'):
        microfacies.evaluate(sections, labels=codes, model=model)
    run = microfacies.evaluate([thin_section("Mudstone", 61)[0]], labels=[0.05], model=model).run
    assert run["metrics"]["texture"]["specimens"]["r2_interval"] == [0, 0]


def test_a_model_does_not_repeat_the_paths_of_a_sheet(sections, tmp_path):
    sheet = sheet_of(sections, tmp_path / "s.csv")
    sheet.write_text(sheet.read_text() + "/secret/place/x.jpg,Mudstone\n")
    assert microfacies.train(sections, tmp_path / "m", labels=sheet).run["failed"]
    assert b"secret" not in (tmp_path / "m").read_bytes()


def test_notes_warn_of_answers_and_scores_that_mean_little(model_path, sections):
    notes = " ".join(microfacies.predict(model_path, sections / "Mudstone").run["notes"])
    assert "trained on 12 of these" in notes
    assert "--specimens folders" in notes
    assert microfacies.predict(model_path, MUD).run["notes"] == []


def test_specimen_folders_taken_for_classes_are_noticed(sections, tmp_path):
    for folder in sections.glob("*/*"):
        shutil.copytree(folder, tmp_path / folder.name)
    assert "look like specimens" in " ".join(microfacies.evaluate(tmp_path).run["notes"])


def test_float_labels_of_arrays_are_a_number():
    model = microfacies.train([MUD, GRAINS, MUD[::2], GRAINS[::2]], labels=[2.15, 21.4, 3.5, 19.25])
    assert model.run["target"]["task"] == "number"
