import os
import shutil
import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from section_sheets import CLASSES, GRAININESS, GRAINS, MUD, write_sheet

import microfacies
from microfacies import MicrofaciesError
from microfacies.results.gallery import Gallery
from microfacies.synthetic.sections import draw_section


def test_jobs_and_the_cache_do_not_change_the_result(sections, cache, tmp_path, monkeypatch):
    first = microfacies.train(sections, jobs=3)
    shutil.copytree(cache / "backbones", tmp_path / "backbones")
    monkeypatch.setenv("MICROFACIES_CACHE", str(tmp_path))
    second = microfacies.train(sections, jobs=1)
    assert replace(second, date=first.date).sha256 == first.sha256  # Midnight may lie between.


def test_one_class_is_refused(sections, tmp_path):
    copied = shutil.copytree(sections, tmp_path / "data")
    for name in CLASSES[1:]:
        shutil.rmtree(copied / name)
    with pytest.raises(MicrofaciesError, match='only one class, "Mudstone"'):
        microfacies.train(copied)


def test_training_on_arrays_with_too_few_to_score_says_so(tmp_path):
    fields = [draw_section(name, 3, fields=1)[0] for name in CLASSES]
    model = microfacies.train(fields, tmp_path / "m", labels=CLASSES)
    assert not model.run["metrics"]
    assert "has no score" in model.run["notes"][0]
    fresh, saved = (microfacies.predict(m, fields).specimens for m in (model, tmp_path / "m"))
    assert fresh.equals(saved)
    assert fresh.predicted.tolist() == CLASSES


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


def test_a_blank_field_refers_its_specimen_and_is_never_learnt_from(model_path, sections, tmp_path):
    blank = np.zeros_like(MUD)
    (row,) = microfacies.predict(model_path, {"s": [MUD, MUD[::-1], blank]}).specimen_rows
    assert (row["status"], row["reason"]) == ("review", "one of its views is blank")
    data = shutil.copytree(sections, tmp_path / "data")
    Image.fromarray(blank).save(data / "Mudstone/TS-0/black.png")
    assert "black.png is blank" in microfacies.train(data).run["failed"]["Mudstone/TS-0"]


def test_a_model_holds_pictures_only_when_asked(model_path, sections, tmp_path):
    microfacies.train(sections, tmp_path / "m", embed_examples=True)
    for path, count in ((model_path, 0), (tmp_path / "m", 36)):
        with zipfile.ZipFile(path) as archive:
            assert sum(name.endswith(".jpg") for name in archive.namelist()) == count
        results = microfacies.predict(path, GRAINS)
        key = results.specimen_rows[0]["nearest_1"]
        assert results.run["examples"][key]["label"] == "Grainstone"
        assert (Gallery(results.record).read_example(key, 99) is None) == (count == 0)
        assert microfacies.info(path)["pictures"] == count
    picture = cv2.resize(np.asarray(Image.open(sections / key)), (99, 74), interpolation=3)
    assert np.abs(Gallery(results.record).read_example(key, 99) - picture.astype(float)).mean() < 8


@pytest.mark.parametrize("method", ["texture", "mlp", "cnn-gap"])
def test_a_number_is_fitted_saved_and_predicted(method, sections, tmp_path):
    jitter = iter(range(12))
    sheet = write_sheet(
        sections, tmp_path / "s.csv", k=lambda n: GRAININESS[n] + next(jitter) / 999
    )
    options = {"target": "k", "method": method, "max_epochs": 1 if method == "cnn-gap" else None}
    model = microfacies.train(sections, tmp_path / "m", labels=sheet, **options)
    table = microfacies.predict(tmp_path / "m", [MUD, GRAINS]).specimens
    assert ((table.lower <= table.predicted) & (table.predicted < table.upper)).all()
    if method == "cnn-gap":
        assert "too few for a 90% interval" in " ".join(model.run["notes"])
    else:
        assert model.run["metrics"][method]["specimens"]["r2"] > 0.5
        assert table.predicted[0] < 0.3 < table.predicted[1]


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
    sheet = write_sheet(sections, tmp_path / "s.csv", well=list("AAABBBCCCDDD"))
    one, two = (microfacies.train(sections, labels=sheet, group_by=by) for by in (None, "well"))
    assert one.fitted.novelty.usual == two.fitted.novelty.usual


@pytest.mark.parametrize("method", ["texture", "mlp"])
def test_a_model_of_two_specimens_accepts_nothing(method):
    model = microfacies.train([MUD, GRAINS], labels=["mud", "grains"], method=method)
    (row,) = microfacies.predict(model, MUD).specimen_rows
    assert (row["status"], "too few specimens" in row["reason"]) == ("review", True)


def test_a_model_does_not_repeat_the_paths_of_a_sheet(sections, tmp_path):
    sheet = write_sheet(sections, tmp_path / "s.csv")
    sheet.write_text(sheet.read_text() + "/secret/place/x.jpg,Mudstone\n")
    assert microfacies.train(sections, tmp_path / "m", labels=sheet).run["failed"]
    assert b"secret" not in (tmp_path / "m").read_bytes()


def test_float_labels_of_arrays_are_a_number():
    model = microfacies.train([MUD, GRAINS, MUD[::2], GRAINS[::2]], labels=[2.15, 21.4, 3.5, 19.25])
    assert model.run["target"]["task"] == "number"
