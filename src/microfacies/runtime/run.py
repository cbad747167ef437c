"""The resources of one command."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from microfacies.errors import MicrofaciesError
from microfacies.runtime.executor import Executor, usable_cores
from microfacies.runtime.progress import Progress
from microfacies.runtime.workstore import WorkStore


@dataclass(frozen=True)
class Runtime:
    executor: Executor
    store: WorkStore
    progress: Progress


@contextmanager
def started(jobs: int | None, progress: Progress | None) -> Iterator[Runtime]:
    """A runtime on `jobs` cores, or on all of them."""
    if jobs is not None and jobs < 1:
        raise MicrofaciesError(
            f"--jobs must be at least 1, not {jobs}. Leave it out for all cores."
        )
    with closing(WorkStore()) as store, one_blas_thread():
        yield Runtime(Executor(jobs or usable_cores()), store, progress or Progress())


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Leave the cores to the executor. It reaches only the libraries that are loaded by now."""
    with threadpool_limits(1, user_api="blas"):
        yield
