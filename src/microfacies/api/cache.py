"""The verb that looks after the work store."""

from contextlib import closing
from typing import Any

from microfacies.runtime.progress import Progress
from microfacies.runtime.workstore import WorkStore, cache_folder, cache_limit


def cache(*, clear: bool = False, progress: Progress | None = None) -> dict[str, Any]:
    """The cache's `folder`, and its `bytes` and `limit`, after deleting its work if `clear` is set.

    Exported backbones stay, because making one again may need the internet.
    """
    with closing(WorkStore(progress)) as store:
        if clear:
            store.clear()
        return {"folder": cache_folder(), "bytes": store.size(), "limit": cache_limit()}
