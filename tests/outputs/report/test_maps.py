import shutil
from dataclasses import replace

from drawn_scans import SCAN, saved
from PIL import Image
from reading_reports import Page
from reviewing import decide

import microfacies
from microfacies.api import delivery
from microfacies.results.rows import Rows
from microfacies.runtime.resources import open_runtime


def test_each_scan_gets_a_map_and_only_our_stale_ones_go(model_path, few, tmp_path):
    scans, out = tmp_path / "scans", tmp_path / "out"
    scans.mkdir()
    for name in ("a b.tif", "a+b.tif", "c.tif"):
        saved(SCAN)(scans / name)
    (out / "maps").mkdir(parents=True)
    (out / "maps/c.png").write_bytes(b"mine")
    model = microfacies.load_model(model_path)  # The drawn scan has no magnification to speak of.
    model = replace(model, fitted=replace(model.fitted, magnification=None))
    results = microfacies.predict(model, scans, out, report=False)
    assert {p.name for p in out.glob("maps/*")} == {"a_b.png", "a_b-2.png", "c.png", "c-2.png"}
    with Image.open(out / "maps/a_b.png") as image:
        image.verify()

    statuses = zip(results.specimen_rows, ("accepted", "unfamiliar", "review"), strict=True)
    results.specimen_rows = Rows(row | {"status": status} for row, status in statuses)
    with open_runtime(1, None) as runtime:
        delivery.publish(results, out, (), None, True, runtime)
    page = Page(out)
    assert "maps/a_b.png" in page.text
    assert "maps/a_b-2.png" not in page.text
    assert page.pictures("Class map")

    reviewed = shutil.copytree(out, tmp_path / "reviewed")
    decide(reviewed, "c.tif", "Mudstone")
    scans.rename(tmp_path / "moved")
    assert delivery.update_outputs(reviewed) == []
    assert "Reviewed (1)" in Page(reviewed).text
    assert "maps/a_b.png" in Page(reviewed).text
    assert Page(reviewed).pictures("Class map") == page.pictures("Class map")

    shutil.copy(out / "maps/a_b.png", out / "maps/kept.png")
    microfacies.predict(model_path, few, out, report=False)
    assert {p.name for p in out.glob("maps/*")} == {"c.png", "kept.png"}
