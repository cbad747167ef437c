"""One `map` for all per-specimen work."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")
Work = Callable[[Item], Output]
#: Gives an item's result where that needs no work, as from the cache.
Known = Callable[[Item], Output | None] | None


def count_cores() -> int:
    """The cores that this process may run on, which a batch system may have limited."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ahead(
    start: Callable[[Item], Callable[[], Output]],
    items: Iterable[Item],
    known: Known[Item, Output],
    ahead: Callable[[], int],
) -> Iterator[Output]:
    """Yield results in order with `ahead` items under way. `start` gives what waits for one."""
    pending: deque[Callable[[], Output]] = deque()
    for item in items:
        result = known(item) if known else None
        pending.append(start(item) if result is None else iter([result]).__next__)
        while len(pending) > ahead():
            yield pending.popleft()()
    while pending:
        yield pending.popleft()()


class Workers(Protocol):
    """Local cores, or a cluster."""

    def map(
        self, task: Work[Item, Output], items: Iterable[Item], known: Known[Item, Output] = None
    ) -> Generator[Output]:
        """Yield each item's result in order: the one that is `known`, or else that of `task`."""


@dataclass(frozen=True)
class Executor:
    """Runs tasks on local cores.

    Threads are enough, because the decoders, OpenCV and ONNX Runtime release the GIL. Each task
    computes on one core, so that its result cannot depend on `jobs`.
    """

    jobs: int

    def map(
        self, task: Work[Item, Output], items: Iterable[Item], known: Known[Item, Output] = None
    ) -> Generator[Output]:
        """Yield results in order, drawing only a few items ahead so that memory stays flat."""
        if self.jobs == 1:
            yield from map_ahead(lambda item: partial(task, item), items, known, lambda: 0)
            return
        pool = ThreadPoolExecutor(self.jobs)
        try:
            yield from map_ahead(
                lambda item: pool.submit(task, item).result, items, known, lambda: 4 * self.jobs
            )
        finally:
            pool.shutdown(cancel_futures=True)
