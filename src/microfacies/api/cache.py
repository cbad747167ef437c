"""The verb that looks after the work store."""

from contextlib import closing
from typing import Any, Unpack

from microfacies.api.keywords import takes_options
from microfacies.options import CacheOptions
from microfacies.runtime.workstore import WorkStore, get_cache_folder, get_cache_limit


@takes_options
def cache(**options: Unpack[CacheOptions]) -> dict[str, Any]:
    """Tell where finished work is kept, and how much; or clear it.

    Returns
    -------
    dict
        The cache's `folder`, its size in `bytes`, and its `limit`.

    Examples
    --------
    >>> cache()["folder"].is_dir()
    True
    """
    with closing(WorkStore(options.get("progress"))) as store:
        if options.get("clear"):
            store.clear()
        return {
            "folder": get_cache_folder(),
            "bytes": store.measure_size(),
            "limit": get_cache_limit(),
        }
