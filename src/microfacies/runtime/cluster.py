"""Per-specimen work on Dask distributed. The workers read the files and return small results."""

import logging
import uuid
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from threadpoolctl import threadpool_limits

from microfacies.errors import MicrofaciesError
from microfacies.runtime.executor import Item, Known, Output, Work, map_ahead
from microfacies.runtime.progress import Progress
from microfacies.version import __version__

try:
    import distributed
except ImportError as error:
    raise MicrofaciesError("--cluster needs Dask. Run: pip install distributed") from error

#: Enough to keep every core busy while the results are taken in order.
_AHEAD_A_THREAD, _AHEAD_AT_LEAST = 4, 16
_RESUME = "Finished specimens are kept, so the same command goes on from here."


class _Carrier(distributed.WorkerPlugin):
    """Takes a task, with its model, to each worker once, and to those that join later."""

    def __init__(self, task: Callable[[Any], Any]) -> None:
        self.task, self.version = task, __version__

    def setup(self, worker: Any) -> None:
        # As on local cores, and as Dask's nanny does. More threads would round differently.
        threadpool_limits(1, user_api="blas")


def _run(name: str, item: Any) -> Any:
    carrier: Any = distributed.get_worker().plugins.get(name)
    if carrier is None or carrier.version != __version__:
        raise MicrofaciesError(
            f"A worker has microfacies {__version__}, which is not the version here. "
            "Install the same one everywhere."
        )
    return carrier.task(item)


class Cluster:
    """A connection to a Dask scheduler, with the same `map` as the local `Executor`."""

    def __init__(self, address: str, progress: Progress) -> None:
        self._address, self._progress = address, progress
        # A lost scheduler is reported once, as an error, and not as Dask's tracebacks too.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._client: Any = distributed.Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise MicrofaciesError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and "
                "give the address that it prints, such as tcp://head-node:8786."
            ) from error

    def close(self) -> None:
        self._client.close()

    def map(
        self, task: Work[Item, Output], items: Iterable[Item], known: Known[Item, Output] = None
    ) -> Generator[Output]:
        """Yield results in order. An item whose result is `known` here is not sent."""
        client, name = self._client, f"microfacies-{uuid.uuid4().hex}"
        sent, ahead = 0, _AHEAD_AT_LEAST

        def start(item: Item) -> Any:
            nonlocal sent, ahead
            if not sent:
                self._carry(task, name)
            if sent % 64 == 0:  # Workers come and go.
                ahead = max(_AHEAD_AT_LEAST, _AHEAD_A_THREAD * sum(client.nthreads().values()))
            sent += 1
            return client.submit(_run, name, item, key=f"{name}-{sent}").result

        try:
            yield from map_ahead(start, items, known, lambda: ahead)
        except distributed.KilledWorker as error:
            raise MicrofaciesError(
                f"Workers died {error.allowed_failures + 1} times on one specimen, most likely for "
                f"want of memory. Give them more, or fewer threads. {_RESUME}"
            ) from error
        except (CancelledError, OSError) as error:
            raise MicrofaciesError(
                f"The scheduler at {self._address} is gone. {_RESUME}"
            ) from error
        finally:
            if sent and client.status == "running":
                with suppress(OSError, KeyError, ValueError):
                    client.unregister_worker_plugin(name)

    def _carry(self, task: Callable[[Any], Any], name: str) -> None:
        if not self._client.nthreads():
            self._progress.say(f"Waiting for a worker to join {self._address}.")
        try:
            self._client.register_plugin(_Carrier(task), name=name)
        except ImportError as error:
            raise MicrofaciesError(
                f"A worker cannot load the work ({error}). Install microfacies on every worker."
            ) from error
