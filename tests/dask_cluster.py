"""A real scheduler and worker processes on loopback, for the tests and the benchmark."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import distributed


@contextmanager
def cluster(size):
    """Yield the scheduler's address and the workers' processes."""
    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))

    with tempfile.TemporaryDirectory() as folder:
        try:
            file = Path(folder, "scheduler.json")
            start("scheduler", "--port", "0", "--scheduler-file", file)
            while not (file.exists() and file.read_text().endswith("}")):
                assert processes[0].poll() is None
                time.sleep(0.05)
            address = json.loads(file.read_text())["address"]
            for _ in range(size):
                start("worker", address, "--nthreads=1", "--no-nanny", "--local-directory", folder)
            with distributed.Client(address, set_as_default=False) as client:
                client.wait_for_workers(size, timeout=120)
            yield address, processes[1:]
        finally:
            for process in processes:
                process.kill()
                process.wait()
