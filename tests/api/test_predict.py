import csv

import cv2
import numpy as np
import pytest
from PIL import Image
from section_sheets import GRAININESS, GRAINS, MUD, SHARES, write_sheet

import microfacies
from microfacies import MicrofaciesError
from microfacies.embedding.cameras import relight
from microfacies.results.gallery import Gallery
from microfacies.synthetic.plugs import draw_plug
from microfacies.synthetic.sections import draw_section


def test_arrays_and_files_give_one_answer_under_any_lamp(model_path, tmp_path):
    fields = draw_section("Grainstone", 90, fields=2)
    for number, field in enumerate(fields):
        Image.fromarray(field).save(tmp_path / f"{number}.png")
    from_files = microfacies.predict(model_path, tmp_path, specimens="folders").specimens
    lit = [relight(field, np.random.default_rng(1)) for field in fields]
    model = microfacies.load_model(model_path)
    from_arrays = microfacies.predict(model, {"plain": fields, "relit": lit}).specimens
    assert from_arrays.predicted.tolist() == ["Grainstone"] * 2
    np.testing.assert_allclose(from_files[SHARES], from_arrays[SHARES][:1], atol=1e-5)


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
    data = {"l\udce2mina": draw_section("Mudstone", 8, fields=1)}
    results = microfacies.predict(model_path, data, tmp_path, jobs=np.int64(1))
    assert microfacies.load_results(tmp_path) == results


def test_a_sheets_other_columns_are_carried_as_text(model_path, sections, tmp_path):
    (sheet := tmp_path / "s.csv").write_text(
        "path,specimen,status,dip\nMudstone/TS-0,=1+1,cut,-4.5"
    )
    microfacies.predict(model_path, sections, tmp_path / "out", labels=sheet)
    (row,) = csv.DictReader((tmp_path / "out/specimens.csv").read_text().splitlines())
    assert (row["specimen"], row["sheet_status"], row["dip"]) == ("'=1+1", "cut", "-4.5")


def test_what_is_unlike_the_training_set_is_said_to_be_and_why(model_path):
    stripes = np.zeros_like(MUD) + (20 + 200 * (np.arange(480) % 7 < 3))[:, None] * [1, 0.8, 0.5]
    scan = draw_plug("Spherulite", 1, (8, 320, 320)).volume[4, 90:230, 90:230]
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


def test_the_map_finds_the_half_that_supports_each_class(model_path, tmp_path):
    (data := tmp_path / "data").mkdir()
    Image.fromarray(np.hstack([MUD[:, :240], GRAINS[:, 240:]])).save(data / "halves.png")
    microfacies.predict(model_path, data, tmp_path / "out", report=False)
    results = microfacies.load_results(tmp_path / "out")
    for name, sign in (("Mudstone", 1), ("Grainstone", -1)):
        left, right = np.array_split(
            Gallery.of(results).measure_support(results.view_rows[0], name), 2, 1
        )
        assert sign * (left.mean() - right.mean()) > 0.1


def test_a_light_that_the_model_never_saw_is_referred(sections, tmp_path):
    plane = write_sheet(sections, tmp_path / "a.csv", Light=["PPL", "plane-polarised"] * 6)
    microfacies.train(sections, tmp_path / "m", labels=plane)
    new = write_sheet(sections, tmp_path / "b.csv", light=["XPL", "plane", ""] * 4)
    reasons = microfacies.predict(tmp_path / "m", sections, labels=new).specimens.reason
    assert reasons.fillna("").str.contains("crossed light").tolist() == [True, False, False] * 4


def test_a_number_is_never_read_from_another_column(sections, tmp_path):
    values = [GRAININESS[name] + at / 999 for at, name in enumerate(list(GRAININESS) * 4)]
    sheet = write_sheet(sections, tmp_path / "s.csv", label=[1, 2] * 6, k=values)
    model = microfacies.train(sections, labels=sheet, target="k", folds=12)
    table = microfacies.predict(model, sections, labels=sheet).specimens
    assert table.label.tolist() == pytest.approx(values)
    codes = write_sheet(sections, tmp_path / "t.csv", label=[1, 2] * 6)
    table = microfacies.predict(model, sections, labels=codes).specimens
    assert ("label" in table, table.sheet_label[0]) == (False, "1")
    with pytest.raises(MicrofaciesError, match='no column "k"'):
        microfacies.evaluate(sections, labels=codes, model=model)
    run = microfacies.evaluate([draw_section("Mudstone", 61)[0]], labels=[0.05], model=model).run
    assert run["metrics"]["texture"]["specimens"]["r2_interval"] == [0, 0]


def test_notes_warn_of_answers_and_scores_that_mean_little(model_path, sections):
    notes = " ".join(microfacies.predict(model_path, sections / "Mudstone").run["notes"])
    assert "trained on 12 of these" in notes
    assert "--specimens folders" in notes
    assert microfacies.predict(model_path, MUD).run["notes"] == []
