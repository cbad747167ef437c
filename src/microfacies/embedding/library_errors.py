"""Quote the errors of PyTorch, timm and the hub, which run to many lines."""


def first_line(error: Exception) -> str:
    """The first sentence of the message, or the error's name where it has none."""
    return str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
