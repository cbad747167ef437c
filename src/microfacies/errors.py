"""The two ways in which input can be wrong, and the wording of messages."""

import re
from collections.abc import Iterable
from importlib.util import find_spec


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


def round_decimals(value: object) -> str:
    """A number or a sheet's cell as a note gives it, without the long tail that a formula leaves.

    >>> [round_decimals(each) for each in ("0.036546004953905", 1709.80608, "3012.50", "W/P")]
    ['0.03655', '1709.81', '3012.50', 'W/P']
    """
    if not re.fullmatch(r"-?\d+\.\d{4,}([eE][-+]?\d+)?", text := str(value)):
        return text
    return f"{float(text):.4g}" if abs(float(text)) < 100 else f"{round(float(text), 2):.12g}"


def require_networks(user: str, *libraries: str) -> None:
    """Say that `user` needs the extra `networks`, unless these of its `libraries` are installed."""
    if not all(map(find_spec, libraries)):
        raise MicrofaciesError(f'{user} needs PyTorch. Run: pip install "microfacies[networks]"')


def quote_error(error: Exception) -> str:
    """Quote the first sentence of a long message, or the error's name where it has none."""
    return str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
