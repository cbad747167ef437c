"""Messages about PyTorch, timm and the hub: that they are missing, or why they failed."""

from importlib.util import find_spec

from microfacies.errors import MicrofaciesError


def require_networks(user: str, *libraries: str) -> None:
    """Say that `user` needs the extra `networks`, unless these of its `libraries` are installed."""
    if not all(map(find_spec, libraries)):
        raise MicrofaciesError(
            f"{user} needs the extra `networks`. Run: pip install {' '.join(libraries)}"
        )


def first_line(error: Exception) -> str:
    """Quote the first sentence of a long message, or the error's name where it has none."""
    return str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
