"""The report in a real browser, on a phone and on a small laptop."""

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from reading_reports import sheet_of
from reviewing import chromium, decide

import microfacies

#: Each piece of visible text: what it says, its height in pixels, and whether it is all in view.
TEXTS = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
  while (walker.nextNode()) {
    const node = walker.currentNode, parent = node.parentElement, range = new Range();
    range.selectNode(node);
    const box = range.getBoundingClientRect();
    if (!node.data.trim() || !box.width) continue;
    const matrix = parent.getScreenCTM?.() ?? { a: 1, b: 0 };
    const size = parseFloat(getComputedStyle(parent).fontSize) * Math.hypot(matrix.a, matrix.b);
    const isBroken = /^[\\d.,]+$/.test(node.data) && range.getClientRects().length > 1;
    const isWhole = box.left >= 0 && box.right <= innerWidth - 8 && !isBroken;
    found.push([parent.closest("section")?.id, node.data.trim(), size, isWhole]);
  }
  return found;
}"""


@pytest.fixture(scope="module")
def reports(sections, model_path, tmp_path_factory):
    """Of many classes with long names, of a number, and of reviewed predictions."""
    root = tmp_path_factory.mktemp("reports")
    sheet = sheet_of(sections, well="W-1", depth=3000.0000001 + np.arange(12) * 1.5)
    sheet["porosity"] = np.linspace(0.0213456, 0.0876543, 12)
    sheet["facies"] = [f"Bioclastic packstone {'ABCDEF'[at // 2]}" for at in range(12)]
    sheet.to_csv(labels := root / "sheet.csv", index=False)
    for target in ("facies", "porosity"):
        microfacies.evaluate(sections, root / target, labels=labels, target=target, folds=2)
    rows = microfacies.predict(model_path, sections, root / "new", labels=labels).specimen_rows
    decide(root / "new", rows[0]["specimen"], "Oolitic grainstone with meniscus cement")
    microfacies.export(root / "new", depth_unit="m")
    return sorted(root.glob("*/report.html"))


def test_no_text_is_cut_or_too_small_to_read(reports):
    with sync_playwright() as playwright:
        browser = chromium(playwright) or pytest.skip("No Chromium")
        page = browser.new_page()
        assert len(reports) == 3
        for report in reports:
            page.goto(report.as_uri())
            for width, height, least in ((390, 844, 11), (1024, 600, 8.5)):
                page.set_viewport_size({"width": width, "height": height})
                texts = page.evaluate(TEXTS)
                assert [text for text in texts if text[2] < least or not text[3]] == []
                assert any(section == "logs" and "3000" in text for section, text, *_ in texts)
                assert "0000001" not in "".join(text for _, text, *_ in texts)
