import shutil

import numpy as np
from PIL import Image
from reading_reports import Page
from reviewing import decide

import microfacies
from microfacies.api import delivery
from microfacies.outputs.report import picture_cache
from microfacies.results.gallery import Gallery


def test_a_rerun_reads_no_picture_but_a_changed_file_is_read(
    model_path, few, tmp_path, monkeypatch
):
    microfacies.predict(model_path, few, tmp_path / "a")
    with monkeypatch.context() as patch:
        for name in ("read_picture", "measure_support", "read_example"):
            patch.delattr(Gallery, name)
        microfacies.predict(model_path, few, tmp_path / "b")
    assert Page(tmp_path / "a").source == Page(tmp_path / "b").source
    Image.new("RGB", (400, 300), "black").save(few / "blank.png")
    microfacies.predict(model_path, few, tmp_path / "b")
    assert np.max(Page(tmp_path / "b").pictures("The rock")[0]) < 5


def test_files_that_move_during_the_run_cost_only_pictures(model_path, few, tmp_path, monkeypatch):
    write = delivery.write_exports
    monkeypatch.setattr(delivery, "write_exports", lambda *a: (write(*a), shutil.rmtree(few)))
    microfacies.predict(model_path, few, tmp_path / "out")
    assert Page(tmp_path / "out").text.count("can no longer be read") == 4


def test_costly_evidence_stops_at_its_budget(model_path, few, tmp_path, monkeypatch):
    seconds = iter(range(0, 10**6, 100))
    monkeypatch.setattr(picture_cache, "thread_time", lambda: next(seconds))
    microfacies.predict(model_path, few, tmp_path / "out", jobs=1)
    assert "evidence maps for 1." in Page(tmp_path / "out").text


def test_a_rewritten_report_keeps_its_pictures_without_the_data_the_model_or_the_cache(
    model_path, few, tmp_path, monkeypatch
):
    model, out = shutil.copy(model_path, tmp_path / "own.model"), tmp_path / "out"
    microfacies.predict(model, few, out)
    before = Page(out)
    few.rename(tmp_path / "moved")
    model.unlink()
    monkeypatch.setenv("MICROFACIES_CACHE", str(tmp_path / "empty"))
    for name in ("a0.jpg", "blank.png"):
        decide(out, name, "Packstone")
        assert delivery.update_outputs(out) == []
    after = Page(out)
    assert "Reviewed (2)" in after.text
    for alt, count in (("The rock", 4), ("Evidence map", 3)):
        old, new = (sorted(each.tobytes() for each in p.pictures(alt)) for p in (before, after))
        assert (len(new), new) == (count, old)
