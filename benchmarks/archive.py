"""Time and memory of `predict` on 2,000 and 20,000 images, run again, grown, and on a cluster.

    python benchmarks/archive.py

The images are random 560×420 crops of `sycamore`, so no two are alike. It writes 1.5 GB to the
temporary folder, and takes about five minutes.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from measuring import command, empty_cache, sycamore

import microfacies

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from dask_cluster import cluster


def add_crops(fields, folder, numbers):
    def write(number):
        turn, at = divmod(number, len(fields))
        y, x = divmod(turn, 8)
        path = folder / f"well-{number // 500}" / f"sample_{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        crop = fields[at][8 * y : 8 * y + 420, 10 * x : 10 * x + 560]
        cv2.imwrite(str(path), np.ascontiguousarray(crop), [cv2.IMWRITE_JPEG_QUALITY, 88])

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, numbers))


def main(scratch):
    folder, labels = sycamore()
    fields = [cv2.imread(str(path)) for path in sorted(folder.rglob("*.jpg"))]
    microfacies.train(folder, scratch / "model", labels=labels)
    data, out = scratch / "data", scratch / "out"
    predict = ("predict", scratch / "model", data, "-o", out)

    def timed(title, *more, **options):
        seconds, memory = command(*predict, *more, **options)
        print(f"{title}: {seconds:.2f} s and {memory:.0f} MB", flush=True)
        return seconds

    add_crops(fields, data, range(2000))
    local = timed("2,000 images, no report", "--no-report")
    expected = (out / "specimens.csv").read_bytes()
    with cluster(2) as (address, _):
        remote = timed("On 2 workers", "--no-report", "--cluster", address)
    assert (out / "specimens.csv").read_bytes() == expected
    print(f"The cluster adds {(remote - local) / 2:.1f} ms a specimen.")

    for count in (2000, 20_000):
        add_crops(fields, data, range(2000, count))
        with empty_cache() as environment:
            first = timed(f"{count:,} images", environment=environment)
            again = timed("The same again", environment=environment)
            print(f"The rerun is {first / again:.0f} times faster.")
            if count > 2000:
                add_crops(fields, data, range(count, count + 1000))
                timed("With 1,000 more", environment=environment)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
