"""What the report adds to `predict`, and how it opens with 2,000 specimens.

python benchmarks/report.py
"""

import os
import shutil
import statistics
import tempfile
from pathlib import Path

from measuring import command, seconds_of, sycamore
from playwright.sync_api import sync_playwright
from thin_sections import large_folder

import microfacies


def seconds_to_open(path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        return seconds_of(lambda: (page.goto(path.as_uri()), page.screenshot()))


def main(scratch):
    folder, labels = sycamore()
    model, large, out = scratch / "rock.model", scratch / "large", scratch / "out"
    # Small pictures of the examples, since each timed run starts with an empty work store.
    microfacies.train(folder, model, labels=labels, embed_examples=True)
    images = large_folder(folder, large)

    def compare(title, data, times, environment=None):
        without, with_it = (
            statistics.median(
                command("predict", model, data, "-o", out, *flags, environment=environment)[0]
                for _ in range(times)
            )
            for flags in (["--no-report"], [])
        )
        added = with_it / without - 1
        print(f"{title}: {without:.2f} s, with the report {with_it:.2f} s ({added:+.0%})")

    compare(f"Predict {len(images)} images", large, 1)
    microfacies.predict(model, large, out)
    compare("The same again, from the work store", large, 3, os.environ)
    compare("Predict one image", images[0], 5)

    for image in images[: 2000 - len(images)]:
        shutil.copy(image, image.with_stem(f"{image.stem}-copy"))
    count = len(microfacies.predict(model, large, out).specimen_rows)
    report = out / "report.html"
    print(
        f"{count} specimens: {report.stat().st_size / 1e6:.1f} MB, "
        f"which Chromium shows in {seconds_to_open(report):.1f} s"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
