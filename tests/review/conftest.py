import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from reviewing import MARKUP, chromium

import microfacies

expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield chromium(playwright) or pytest.skip(
            "No Chromium: install it, or set MICROFACIES_CHROMIUM"
        )


@pytest.fixture
def visit(browser):
    """Opens a tab. No script may fail, and nothing may be asked of any other address."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 768}), []

    def opened(address):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        origin = address.partition("?")[0]
        page.on("request", lambda request: origin in request.url or faults.append(request.url))
        page.goto(address)
        expect(page.locator("#name")).not_to_be_empty()
        return page

    yield opened
    context.close()
    assert faults == []


@pytest.fixture
def lab(sections, tmp_path):
    """Photographs, a sheet with no labels, and the true class of each specimen."""
    data, lines, truth = tmp_path / "photos", ["path,specimen,Well,Depth (m)"], {}
    for at, folder in enumerate(sorted(sections.glob("*/*"))):
        name = MARKUP if at == 0 else "=1+1" if at == 1 else folder.name
        shutil.copytree(folder, data / folder.name)
        lines.append(f"{folder.name},{name},{'AB'[at % 2]},{1000 + at}")
        truth[name] = folder.parent.name
    (tmp_path / "sheet.csv").write_text("\n".join(lines))
    return data, tmp_path / "sheet.csv", truth


@pytest.fixture
def results(lab, model_path, tmp_path):
    microfacies.predict(model_path, lab[0], tmp_path / "results", labels=lab[1], report=False)
    return tmp_path / "results"
