"""How long work reports on itself. The library is silent unless it is given a reporter."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    """A reporter that shows nothing. The command's subclass draws bars."""

    @contextmanager
    def task(self, title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
        """Yield a function to call after each of `total` steps."""
        yield lambda: None

    def say(self, message: str) -> None:
        """Tell the user something that cannot wait for the end of the run."""
