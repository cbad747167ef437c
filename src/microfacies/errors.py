"""The two ways in which input can be wrong."""

from collections.abc import Iterable


class MicrofaciesError(Exception):
    """The run cannot go on. The message gives the cause, then the remedy."""


class UnreadableError(MicrofaciesError):
    """One image or scan cannot be used. Its specimen fails and the rest go on."""


def join_names(items: Iterable[object], most: int = 6) -> str:
    """Join `items` for a message, cutting a long list short.

    >>> join_names(range(9), most=3)
    '0, 1, 2 and 6 more'
    """
    names = [str(item) for item in items]
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
