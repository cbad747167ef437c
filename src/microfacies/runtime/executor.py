"""One `map` for all per-specimen work."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    """The cores that this process may run on, which a batch system may have limited."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Executor:
    """Runs tasks on local cores.

    Threads are enough, because the decoders, OpenCV and ONNX Runtime release the GIL. Each task
    computes on one core, so that its result cannot depend on `jobs`.
    """

    jobs: int

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield results in order, drawing only a few items ahead so that memory stays flat."""
        if self.jobs == 1:
            yield from map(task, items)
            return
        pool = ThreadPoolExecutor(self.jobs)
        pending: deque[Future[Result]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(task, item))
                if len(pending) > 4 * self.jobs:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def within(self, tasks: int) -> "Executor":
        """The executor for use inside each of `tasks` tasks: it takes up their spare cores."""
        return Executor(max(1, self.jobs // max(tasks, 1)))
