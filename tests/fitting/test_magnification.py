"""Rock at another magnification gets no class, whether that is stated or only shows."""

import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import microfacies

SIZE = (384, 288)


def sand(seed, dark, zoom=1):
    """Round grains on a matrix, as an objective `zoom` times the usual one would show them."""
    rng = np.random.default_rng(seed)
    pixels = np.full((*SIZE[::-1], 3), (150, 110, 90) if dark else (90, 70, 60), np.uint8)
    for _ in range(round(500 / zoom**2)):
        place, radius = rng.integers(0, SIZE).tolist(), rng.uniform(4, 8) * zoom
        tone = (rng.uniform(20, 60) if dark else rng.uniform(170, 240),) * 3
        cv2.circle(pixels, [16 * at for at in place], round(16 * radius), tone, -1, cv2.LINE_AA, 4)
    return cv2.add(pixels, rng.integers(0, 12, pixels.shape, np.uint8))


def write(folder, names, zoom=1):
    folder.mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(names):
        Image.fromarray(sand(100 + number, True, zoom)).save(folder / name)
    return folder


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    root = tmp_path_factory.mktemp("sand")
    for number in range(18):
        (folder := root / ("dark" if number % 2 else "pale")).mkdir(exist_ok=True)
        Image.fromarray(sand(number, number % 2)).save(folder / f"s{number}_10X.png")
    return root


@pytest.fixture(scope="module", params=["texture", "mlp"])
def model(request, training, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m"
    microfacies.train(training, path, method=request.param, folds=3, max_epochs=30)
    return path


def test_the_pixels_tell_a_lower_and_a_higher_magnification(model):
    data = {zoom: [sand(50 + at, True, zoom) for at in range(2)] for zoom in (1, 0.25, 4)}
    results = microfacies.predict(model, data)
    own, lower, higher = results.specimen_rows
    assert (own["predicted"], own["status"]) == ("dark", "accepted")
    for row, word in ((lower, "lower"), (higher, "higher")):
        assert f"{word} magnification" in row["reason"]
        assert "train again" in row["reason"]
        assert row["status"] != "accepted"
        assert row["predicted"] is row["confidence"] is row["p_dark"] is None
    assert results.views.predicted.isna().tolist() == [False] * 2 + [True] * 4


def test_one_field_in_three_at_another_magnification_refers_its_specimen(model):
    mixed = {"s": [sand(60, True), sand(61, True), sand(62, True, 0.25)]}
    assert "lower magnification" in microfacies.predict(model, mixed).specimen_rows[0]["reason"]


def test_a_stated_objective_is_held_to_those_of_training(model, tmp_path):
    data = write(tmp_path / "new", ["a_10X.png", "b_2.5X.png"])
    same, other = microfacies.predict(model, data, tmp_path / "out").specimen_rows
    assert (same["status"], other["status"], other["predicted"]) == ("accepted", "review", None)
    assert "(2.5X) is not one that the model knows (10X)" in other["reason"]
    assert (tmp_path / "out/report.html").read_text().count("<b>No answer</b>") == 1
    assert microfacies.info(model)["objectives"] == [10]


def test_a_batch_with_no_class_has_a_report_and_a_score_shows_what_it_counts(model, tmp_path):
    data = write(tmp_path / "new/dark", ["a_2.5X.png", "b_2.5X.png"], zoom=0.25).parent
    microfacies.predict(model, data, tmp_path / "out")
    assert (tmp_path / "out/report.html").read_text().count("<b>No answer</b>") == 2
    scored = microfacies.evaluate(data, tmp_path / "scores", model=model)
    table = scored.specimens
    assert (set(table.status), table.predicted.notna().all()) == ({"review"}, True)
    assert scored.metrics.accuracy.iloc[0] == (table.predicted == table.label).mean()


def test_a_wrong_objective_in_a_name_does_not_overrule_the_pixels(model, tmp_path):
    (row,) = microfacies.predict(model, write(tmp_path, ["a_10X.png"], zoom=0.25)).specimen_rows
    assert "lower magnification" in row["reason"]


def test_a_stray_field_does_not_teach_an_objective(training, tmp_path):
    data = shutil.copytree(training, tmp_path / "data")
    write(data / "dark", ["s99_40X.png"], zoom=4)
    (data / "pale/s0_10X.png").rename(data / "pale/s0.png")
    assert microfacies.info(microfacies.train(data, folds=2))["objectives"] == [10]


@pytest.mark.parametrize(("method", "told"), [("texture", "too coarse"), ("mlp", "mm across")])
def test_at_a_stated_scale_that_does_not_suit_there_is_no_class(method, told, training, tmp_path):
    options = {"method": method, "folds": 3, "max_epochs": 30}
    model = microfacies.train(training, pixel_size_um=2, **options)
    data = write(tmp_path / "new", ["a.png", "b.png"])
    sheet = pd.DataFrame({"path": ["a.png", "b.png"], "pixel_size_um": [2, 9], "depth": [1, 2]})
    sheet.to_csv(tmp_path / "s.csv", index=False)
    results = microfacies.predict(model, data, tmp_path / "out", labels=tmp_path / "s.csv")
    assert results.specimens.predicted.isna().tolist() == [False, True]
    assert told in results.specimens.reason[1]
    microfacies.export(tmp_path / "out", tmp_path / "log.csv", depth_unit="m", well="A")
    assert pd.read_csv(tmp_path / "log.csv").facies.isna().tolist() == [False, True]
