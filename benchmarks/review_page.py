"""Time the labelling page with 2,000 specimens: from a key to the next picture, and a refit.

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

from microfacies.results.decisions import decide
from microfacies.review.labelling import Assignment, Labelling, embedded

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from reviewing import chromium, serving

SPECIMENS, KEYS = 2000, 40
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


def multiplied(collection):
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
        for name in list(truth)[:labelled]:
            decide(Path(scratch), name, 0, "benchmark", truth[name], None)
        session = Labelling(Path(scratch), assignment, collection, "benchmark")
        session.change_classes(classes, None)
        refit, refits, laps = session.refit, [], []

        def timed_refit():
            start = time.thread_time()
            refits.append((seconds_of(refit), time.thread_time() - start))

        session.refit = timed_refit
        with serving(session) as address:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.goto(address)
            page.wait_for_selector("#picture[src]")
            for _ in range(KEYS):
                page.wait_for_timeout(PAUSE_MS)
                page.evaluate(_STOPWATCH)
                page.keyboard.press(str(1 + classes.index(truth[page.text_content("#name")])))
                laps.append(page.evaluate("() => window.lap"))
            page.close()
    wall, processor = np.max(refits, axis=0)
    print(
        f"{labelled:5} labelled: next specimen in {np.median(laps):.0f} ms (95th percentile "
        f"{np.quantile(laps, 0.95):.0f}); slowest refit {wall:.2f} s ({processor:.2f} s of CPU)"
    )


def main():
    folder, sheet = sycamore()
    assignment = Assignment(str(folder), str(sheet), {})
    collection, truth = multiplied(embedded(assignment, None))
    with sync_playwright() as playwright:
        browser = chromium(playwright) or sys.exit("Install Chromium, or set MICROFACIES_CHROMIUM.")
        for labelled in (12, 1000, 1900):
            measure(browser, assignment, collection, truth, labelled)


if __name__ == "__main__":
    main()
