"""Bars and messages on a terminal, and plain text in a pipe."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType

from microfacies.outputs import summary
from microfacies.record import Run
from microfacies.runtime.progress import Progress


def show(parts: Iterable[RenderableType], stderr: bool = False) -> None:
    """Print tables and text. A pipe gets whole lines, for grep and for logs."""
    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    console = Console(stderr=stderr, width=10_000 if piped else None, highlight=False, emoji=False)
    for part in parts:
        console.print(part, markup=False)


def finish(run: Run, where: str) -> None:
    """Print the run's notes and `where` its output is. Exit with 1 if any specimen failed."""
    show(summary.format_notes(run), stderr=True)
    show([where])
    if run.failed:
        sys.exit(1)


class Bars(Progress):
    """Draws on standard error, and only where that is a terminal."""

    def __init__(self) -> None:
        from rich import progress

        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )

    @contextmanager
    def task(self, title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
        if not sys.stderr.isatty():
            yield lambda: None
            return
        task = self._bars.add_task(title, total=total)
        self._bars.start()
        try:
            yield lambda: self._bars.advance(task)
        finally:
            self._bars.remove_task(task)
            if not self._bars.tasks:
                self._bars.stop()

    def say(self, message: str) -> None:
        show([message], stderr=True)
