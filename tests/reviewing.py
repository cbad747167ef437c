"""What the review page's tests and its benchmark share."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

from microfacies.review.opening import open_session
from microfacies.review.serving import listening, served


def chromium(playwright):
    """A headless Chromium, or None where there is none."""
    named = [
        os.environ.get("MICROFACIES_CHROMIUM"),
        "chromium",
        "chromium-browser",
        "google-chrome",
    ]
    found = [shutil.which(name) for name in named if name] + [playwright.chromium.executable_path]
    path = next((path for path in found if path and Path(path).exists()), None)
    return path and playwright.chromium.launch(executable_path=path)


def desk_of(data, output=None, labels=None, **options):
    return open_session(data, output, labels, None, "Ana", options)


@contextmanager
def serving(session):
    """The address of a server in this process."""
    with listening(0) as listener, served(session, listener) as address:
        yield address


@contextmanager
def command(*arguments):
    """The `review` command's process and its address. It is killed at the end."""
    line = [sys.executable, "-m", "microfacies", "review", "--no-browser", "--port", "0"]
    with subprocess.Popen([*line, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as run:
        try:
            yield run, re.search(r"http://\S+", run.stdout.readline())[0]
        finally:
            run.kill()


class Tab(httpx.Client):
    """Speaks to the server as the page does."""

    def __init__(self, address):
        super().__init__(base_url=address, trust_env=False, timeout=60)
        self.collection = self.get("/api/collection").json()

    def change(self, what, **content):
        return self.post(f"/api/{what}", json={"run": self.collection["run"]} | content)

    def news(self):
        return self.get("/api/news").json()
