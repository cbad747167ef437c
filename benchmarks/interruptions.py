"""Stop `train`, `evaluate` and `predict` at random moments, run them again, and compare.

    python benchmarks/interruptions.py

Twenty runs are killed and three get Ctrl-C. Half of the kills are timed from the first sign of the
output, since writing is too short a part of a run to be hit by chance. The rock is synthetic.
"""

import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import empty_cache

import microfacies
from microfacies.synthetic.files import Order, write_section
from microfacies.synthetic.sections import TEXTURES


def files(folder):
    """Each file's content. The store is compared by what it holds."""
    found = {path.name: path.read_bytes() for path in folder.glob("*") if path.is_file()}
    found.pop("results.sqlite-journal", None)
    if "results.sqlite" in found:
        try:
            found["results.sqlite"] = microfacies.load_results(folder)
        except microfacies.MicrofaciesError as error:
            if "no predictions yet" not in str(error):
                raise
            del found["results.sqlite"]
    return found


def main(scratch):
    data, out, model = scratch / "data", scratch / "out", scratch / "rock.model"
    for seed, label in enumerate(TEXTURES * 6):
        write_section(Order(data / label / f"S{seed}", label, seed))
    microfacies.train(data, model)
    commands = [
        ["train", data, "-o", out / "rock.model"],
        ["evaluate", data, "-o", out],
        ["predict", model, data, "-o", out],
    ]

    def started(arguments, environment):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [sys.executable, "-m", "microfacies", *arguments], env=environment, **quiet
        )

    unbroken = []
    for arguments in commands:
        shutil.rmtree(out, ignore_errors=True)
        with empty_cache() as environment:
            start = time.perf_counter()
            started(arguments, environment).communicate()
            unbroken.append((time.perf_counter() - start, files(out)))

    rng, stops, whole, matched = random.Random(0), 0, 0, 0
    while stops < 23:
        arguments, (seconds, expected) = commands[stops % 3], unbroken[stops % 3]
        shutil.rmtree(out, ignore_errors=True)
        with empty_cache() as environment:
            run = started(arguments, environment)
            while stops % 2 and not out.exists() and run.poll() is None:
                time.sleep(0.0005)
            time.sleep(rng.uniform(0, 0.02) if stops % 2 else rng.uniform(0.3, seconds))
            run.send_signal(signal.SIGKILL if stops < 20 else signal.SIGINT)
            said = run.communicate()[1]
            if run.returncode == 0:
                continue
            assert b"Traceback" not in said, said
            left = {name: each for name, each in files(out).items() if not name.startswith(".")}
            whole += left.items() <= expected.items()
            started(arguments, environment).communicate()
            matched += files(out) == expected
            stops += 1
    print(f"Of {stops} stops, {whole} left only whole files, and {matched} resumed to the same.")


if __name__ == "__main__":
    # A shell's background job ignores Ctrl-C, and its children would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
