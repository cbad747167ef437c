"""What the review page's tests and its benchmark share."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
from playwright.sync_api import expect

import microfacies
from microfacies.record import Run
from microfacies.results.changes import Decide, Subject
from microfacies.results.history import append_change
from microfacies.results.store import read_run
from microfacies.review.opening import open_session
from microfacies.review.serving import listen, serve

MARKUP = "<script>document.title='run'</script><img src=x>"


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


def settle(page):
    """Wait until the page takes a decision, which it does not straight after the last."""
    page.locator('#choices:not([aria-busy="true"])').wait_for(state="attached")


def press(page, key):
    """Press a key that moves on, and give the name of the specimen that was left."""
    settle(page)
    name = page.text_content("#name")
    page.keyboard.press(key)
    expect(page.locator("#name")).not_to_have_text(name)
    return name


def download(page, button):
    with page.expect_download() as waiting:
        page.click(button)
    return waiting.value.path()


def session_of(data, output=None, labels=None, reviewer="Ana", **options):
    return open_session(data, output, labels, None, reviewer, options)


@contextmanager
def serving(session, port=0):
    """The address of a server in this process."""
    with listen(port) as listener, serve(session, listener) as address:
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

    def __init__(self, address, who="Ana"):
        base, _, token = address.partition("?token=")
        super().__init__(base_url=base, trust_env=False, timeout=60)
        self.token, self.who = token, who
        self.collection = self.get("/api/collection").json()

    def build_request(self, *arguments, **options):
        request = super().build_request(*arguments, **options)
        request.url = request.url.copy_add_param("token", self.token)
        return request

    def change(self, what, **content):
        signed = {"run": self.collection["run"], "who": self.who}
        return self.post(f"/api/{what}", json=signed | content)

    def decide(self, label, *numbers, **content):
        seen = {state["number"]: state["revision"] for state in self.news()["states"]}
        specimens = [{"number": number, "seen": seen[number]} for number in numbers]
        return self.change("decide", label=label, specimens=specimens, **content)

    def news(self):
        return self.get("/api/news").json()


def decide(folder, specimen, label, predicted=None, who="Ana"):
    """Store a decision on a specimen of the folder's results, without a page."""
    subject = Subject(
        specimen, (read_run(Path(folder)) or Run()).marks.get(specimen, ""), predicted
    )
    return append_change(Path(folder), lambda: Decide((subject,), label, who=who))


def decisions_in(folder):
    """The standing decision of each specimen that has one."""
    standing = microfacies.load_results(folder).decisions.standing
    return {name: state.decision for name, state in standing.items() if state.decision}
