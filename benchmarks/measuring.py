"""What the benchmarks share: the real data, and timing a whole process."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from microfacies.runtime.workstore import get_cache_folder

#: A child's peak memory starts from its parent's, so a small process stands in between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def sycamore():
    """The folder and its sheet."""
    if "MICROFACIES_DATA" not in os.environ:
        sys.exit("Set MICROFACIES_DATA to the folder that holds sycamore/. See docs/accuracy.md.")
    folder = Path(os.environ["MICROFACIES_DATA"], "sycamore")
    return folder, folder / "labels.csv"


@contextmanager
def empty_cache():
    """The environment for a process with no cached work, though with the exported backbone."""
    with tempfile.TemporaryDirectory() as empty:
        if (get_cache_folder() / "backbones").exists():
            shutil.copytree(get_cache_folder() / "backbones", Path(empty, "backbones"))
        yield os.environ | {"MICROFACIES_CACHE": empty}


def process(*arguments, environment=None):
    """Seconds and peak megabytes of `python *arguments`, on Linux. The cache starts empty, unless
    an `environment` is given."""
    with empty_cache() as fresh:
        command = [sys.executable, "-c", _WATCHER, sys.executable, *map(str, arguments)]
        seconds, kilobytes = subprocess.check_output(command, env=environment or fresh).split()
    return float(seconds), int(kilobytes) / 1024


def command(*arguments, environment=None):
    """The same, for the `microfacies` command."""
    return process("-m", "microfacies", *arguments, environment=environment)


def seconds_of(work):
    """Time a call."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
