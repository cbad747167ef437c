"""The 23 features against the literal scikit-image version, and on more cores.

python benchmarks/features.py           on sycamore, from MICROFACIES_DATA
python benchmarks/features.py FOLDER    on any photomicrographs
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from measuring import command, seconds_of, sycamore
from PIL import Image

import microfacies
from microfacies.methods.features import measure
from microfacies.runtime.executor import count_cores

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from plain_features import plain_features

SAMPLE = 60


def per_core(paths):
    """Processor time, from grey levels in memory to features."""
    greys = [np.asarray(Image.open(path).convert("L")) for path in paths]
    rates, tables = [], []
    for work in (lambda grey: [*measure(grey).features.values()], plain_features):
        work(greys[0])
        start = time.process_time()
        tables.append(np.array([work(grey) for grey in greys]))
        rates.append(len(greys) / (time.process_time() - start))
    print(
        f"One core: {rates[0]:.1f} images/s, against scikit-image's {rates[1]:.1f}: "
        f"{rates[0] / rates[1]:.1f} times. {np.sum(tables[0] != tables[1])} of "
        f"{tables[0].size} values differ."
    )


def by_jobs(folder, count):
    """Wall time from files to a table. The command's includes its start."""
    cores = count_cores()
    print("jobs | API, images/s | API with whole_image | command")
    for jobs in sorted({min(2**power, cores) for power in range(cores.bit_length() + 1)}):
        api = partial(microfacies.features, folder, jobs=jobs)
        seconds = [seconds_of(partial(api, whole_image=whole)) for whole in (False, True)]
        with tempfile.TemporaryDirectory() as empty:
            table = Path(empty, "features.csv")
            seconds.append(command("features", folder, "-o", table, "--jobs", jobs)[0])
        print(jobs, *(f"{count / each:.0f}" for each in seconds), sep=" | ", flush=True)


if __name__ == "__main__":
    data = Path(sys.argv[1]) if sys.argv[1:] else sycamore()[0]
    names = microfacies.features(data).path  # This also warms the imports and the disk cache.
    per_core([data / name for name in names[:: max(1, len(names) // SAMPLE)]])
    by_jobs(data, len(names))
