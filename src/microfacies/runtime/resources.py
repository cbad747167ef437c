"""The resources of one command."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from threadpoolctl import threadpool_limits

from microfacies.errors import MicrofaciesError
from microfacies.runtime.executor import Executor, Workers, count_cores
from microfacies.runtime.progress import Progress
from microfacies.runtime.workstore import WorkStore


@dataclass(frozen=True)
class Runtime:
    """The cores, the cache and the progress reporter of one command."""

    executor: Executor
    store: WorkStore
    progress: Progress
    #: Where specimens are read and embedded: local threads, or a cluster. Fits are always local.
    workers: Workers
    #: The devices that could not train, so that the next fold does not try them again.
    failed_devices: set[str] = field(default_factory=set)

    def share_cores(self, tasks: int) -> Executor:
        """The executor inside each of `tasks` tasks for the workers: their spare cores."""
        is_local = isinstance(self.workers, Executor)
        return Executor(max(1, self.executor.jobs // max(tasks, 1)) if is_local else 1)


@contextmanager
def open_runtime(
    jobs: int | None, progress: Progress | None, cluster: str | None = None
) -> Iterator[Runtime]:
    """A runtime on `jobs` cores, or on all of them, and on a Dask `cluster` if one is named."""
    if jobs is not None and jobs < 1:
        raise MicrofaciesError(
            f"--jobs must be at least 1, not {jobs}. Leave it out for all cores."
        )
    progress, executor = progress or Progress(), Executor(jobs or count_cores())
    with closing(WorkStore(progress)) as store, limit_blas_threads(), ExitStack() as stack:
        # A spare thread takes up the core of one that waits for the GIL or for the disk.
        workers: Workers = Executor(jobs or executor.jobs + 1)
        if cluster:
            from microfacies.runtime.cluster import Cluster

            workers = stack.enter_context(closing(Cluster(cluster, progress)))
        try:
            yield Runtime(executor, store, progress, workers)
        except KeyboardInterrupt:
            progress.say("Stopped. Finished work is kept, so the same command goes on from here.")
            raise


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Leave the cores to the executor. It reaches only the libraries that are loaded by now."""
    with threadpool_limits(1, user_api="blas"):
        yield
