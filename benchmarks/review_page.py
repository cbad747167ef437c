"""Time the labelling page with 2,000 specimens: a key to the next picture, a refit, and the grid.

The collection repeats sycamore's specimens, with noise on their vectors and new fingerprints.
Each picture is still read from its file. It needs Chromium, as the page's tests do.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import seconds_of, sycamore
from playwright.sync_api import sync_playwright

from microfacies.review.labelling import Assignment, Labelling, embed_unlabelled

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from reviewing import Tab, chromium, serving, settle

SPECIMENS, KEYS, GRID_KEYS = 2000, 40, 15
#: Quicker than anyone judges a rock, and quick enough that a refit is nearly always under way.
PAUSE_MS = 250
#: Milliseconds from the key until the frame that shows the next specimen's decoded picture.
_STOPWATCH = """() => {
  const [name, picture] = ["name", "picture"].map((id) => document.getElementById(id));
  const before = name.textContent;
  window.lap = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
    const look = () => name.textContent !== before && picture.src && picture.complete
      ? picture.decode().then(() => done(performance.now() - timeStamp))
      : requestAnimationFrame(look);
    look();
  }, { once: true, capture: true }));
}"""
#: The same, until the next group is selected and its thumbnails on the screen have loaded.
_GRID_STOPWATCH = """() => {
  const findFirst = () => document.querySelector('.tile[aria-selected="true"]');
  const before = findFirst();
  const isBlank = (tile) => {
    const { top, bottom } = tile.getBoundingClientRect();
    return bottom > 100 && top < innerHeight && !tile.firstChild?.naturalWidth;
  };
  window.lap = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
    const look = () => findFirst() && findFirst() !== before
      && ![...findFirst().parentElement.querySelectorAll(".tile")].some(isBlank)
      ? done(performance.now() - timeStamp)
      : requestAnimationFrame(look);
    look();
  }, { once: true, capture: true }));
}"""


def time_grid(page, key):
    page.wait_for_timeout(4 * PAUSE_MS)  # A group takes longer to judge.
    page.evaluate(_GRID_STOPWATCH)
    page.keyboard.press(key)
    return page.evaluate("() => window.lap")


def multiply(collection):
    rng, items, truth = np.random.default_rng(0), [], {}
    for number in range(SPECIMENS):
        item, name = collection.items[number % len(collection.items)], f"TS-{number}"
        prints = [rng.choice(np.int8([-1, 1]), 256).tobytes().hex() for _ in item.views]
        views = [
            replace(v, digest=p, fingerprint=p) for v, p in zip(item.views, prints, strict=True)
        ]
        arrays = np.array(item.arrays)
        arrays *= 1 + 0.05 * rng.standard_normal(arrays.shape, np.float32)
        specimen = replace(item.specimen, name=name, label=None)
        items.append(replace(item, specimen=specimen, views=views, arrays=list(arrays)))
        truth[name] = item.specimen.label
    return replace(collection, items=items), truth


def measure(browser, assignment, collection, truth, labelled):
    classes = sorted(set(truth.values()))
    with tempfile.TemporaryDirectory() as scratch:
        session = Labelling(Path(scratch), assignment, collection, "benchmark")
        refit, refits, laps = session.refit, [], []

        def timed_refit():
            start = time.thread_time()
            refits.append((seconds_of(refit), time.thread_time() - start))

        session.refit = timed_refit
        with serving(session) as address:
            tab = Tab(address)
            tab.change("classes", add=classes)
            for label in classes:
                numbers = [n for n in range(labelled) if truth[f"TS-{n}"] == label]
                tab.decide(label, *numbers)
            while tab.news()["busy"]:
                time.sleep(0.1)
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(address)
            page.wait_for_selector("#picture[src]")
            for _ in range(KEYS):
                page.wait_for_timeout(PAUSE_MS)
                settle(page)
                page.evaluate(_STOPWATCH)
                page.keyboard.press(str(1 + classes.index(truth[page.text_content("#name")])))
                laps.append(page.evaluate("() => window.lap"))
            opening = time_grid(page, "g")
            keys = [time_grid(page, "1") for _ in range(GRID_KEYS)]
            page.close()
    wall, processor = np.max(refits, axis=0)
    print(
        f"{labelled:5} labelled: next specimen in {np.median(laps):.0f} ms (95th percentile "
        f"{np.quantile(laps, 0.95):.0f}); slowest refit {wall:.2f} s ({processor:.2f} s of CPU); "
        f"grid opens in {opening:.0f} ms, next group in {np.median(keys):.0f} ms"
    )


def main():
    folder, sheet = sycamore()
    assignment = Assignment(str(folder), str(sheet), {})
    collection, truth = multiply(embed_unlabelled(assignment, None))
    with sync_playwright() as playwright:
        browser = chromium(playwright) or sys.exit("Install Chromium, or set MICROFACIES_CHROMIUM.")
        for labelled in (12, 1000, 1900):
            measure(browser, assignment, collection, truth, labelled)


if __name__ == "__main__":
    main()
