"""The plug view in a real browser."""

import io
import re

import numpy as np
import pytest
from ct_formats import imagej
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from reading_reports import grains
from reviewing import Tab, chromium, serving, session_of

import microfacies

SIDE, VOXEL_UM = 128, 25


def draw_plug(sizes, seed):
    """A round plug in air, with grains of these sizes slice by slice."""
    y, x = np.ogrid[:SIDE, :SIDE]
    rock = np.stack([grains(size, seed + z, (SIDE, SIDE)) for z, size in enumerate(sizes)])
    return np.where(np.hypot(x - 64, y - 64) < 56, rock + 60, 5).astype(np.uint16)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A plug of two beds that states its voxel size, and a plain one that does not."""
    root = tmp_path_factory.mktemp("plugs")
    for seed in range(6):
        name, size = [("fine", 1), ("coarse", 3)][seed % 2]
        (root / "data" / name).mkdir(parents=True, exist_ok=True)
        np.save(root / "data" / name / f"{'abcdef'[seed]}.npy", draw_plug([size] * 3, 100 * seed))
    model = microfacies.train(root / "data", kind="ct", slices=3, folds=2)
    imagej(draw_plug([1] * 6 + [3] * 6, 900), root / "new", VOXEL_UM)
    np.save(root / "new/plain.npy", draw_plug([3] * 4, 950))
    microfacies.predict(model, root / "new", root / "out", slices=12, report=False)
    return root / "out"


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        page, faults = (chromium(playwright) or pytest.skip("No Chromium")).new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        yield page
        assert faults == []


def measure_contrast(page, selector):
    return np.std(Image.open(io.BytesIO(page.locator(selector).screenshot())).convert("L"))


def test_a_plug_shows_whole_with_its_box_scale_section_and_beds(results, page):
    expect.set_options(timeout=60_000)
    with serving(session_of(results)) as address:
        page.goto(address)
        page.locator(".row", has_text="plug.tif").click()
        section, beds = page.locator("#plug-section[src]"), page.locator("#plug-legend button")
        expect(beds).to_have_text(["fine0–5", "coarse6–11"])
        expect(section).to_have_js_property("naturalHeight", 12)
        expect(page.locator("#picture")).to_have_js_property("naturalWidth", SIDE)
        expect(page.locator("#plug-caption")).to_contain_text("Lengthwise, 300 µm")
        expect(page.locator("#plug-profile path")).to_have_count(2)

        def check_scale():
            """The bar is true to the box, and so to the rock, whatever the size and the zoom."""
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            length, unit = page.text_content("#plug-scale").split()
            bar, frame = (page.locator(s).bounding_box() for s in ("#plug-scale i", "#picture"))
            um = float(length) * {"µm": 1, "mm": 1000}[unit]
            per_voxel = min(frame["width"], frame["height"]) / SIDE
            assert bar["width"] == pytest.approx(um / VOXEL_UM * per_voxel, rel=0.01)
            box = page.locator("#plug-outline rect").evaluate(
                "r => r.getBoundingClientRect().width"
            )
            assert box == pytest.approx(row["width"] * per_voxel, abs=3)

        row = next(v for v in microfacies.load_results(results).view_rows if "tif" in v["path"])
        assert row["width"] < 0.7 * SIDE
        for width, height in ((390, 844), (1024, 600)):
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate("scrollTo(0, 0)")
            check_scale()
            for part in ("#picture", "#plug-section", "#plug-profile", "#plug-contrast"):
                expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        page.keyboard.press("z")
        check_scale()

        tracks = section.bounding_box()
        page.mouse.click(tracks["x"] + 20, y := tracks["y"] + 2.5 / 12 * tracks["height"])
        expect(page.locator("#slider-title")).to_have_text("Slice 3 of 12")
        assert page.locator("#plug-mark").bounding_box()["y"] == pytest.approx(y, abs=2)
        beds.last.click()
        expect(page.locator("#slider-title")).to_have_text("Slice 9 of 12")

        before, shown = measure_contrast(page, "#pane"), section.get_attribute("src")
        page.fill("#plug-contrast", "-1")
        expect(section).not_to_have_attribute("src", shown)
        assert measure_contrast(page, "#pane") < 0.7 * before

        Tab(address).change("classes", rename=["fine", "mud"])
        expect(beds.first).to_have_text("mud0–5")
        page.locator(".row", has_text="plain.npy").click()
        expect(page.locator("#plug-scale")).to_have_text("No scale: the voxel size is unknown")
        expect(page.locator("#plug-caption")).to_have_text(re.compile(r"^Lengthwise\snot to scale"))
        expect(beds).to_have_count(0)
        page.close()


def test_only_a_plugs_own_slices_are_served_and_a_moved_scan_is_named(results):
    data = results.with_name("new")
    with serving(session_of(results)) as address:
        tab = Tab(address)
        for path in ("/slices/2/0", "/slices/-1/0", "/lengthwise/0/99", "/api/plugs/0/-1"):
            assert tab.get(path).status_code == 404
        assert tab.get("/slices/0/0?span=0").status_code == 422
        assert tab.get("/slices/0/0").status_code == 200
        moved = data.rename(data.with_name("moved"))
        error = tab.get("/slices/0/0").json()["error"]
        moved.rename(data)
    assert "plain.npy" in error
