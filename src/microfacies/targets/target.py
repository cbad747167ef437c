"""What is predicted: classes or a number.

A method gives rows of scores. A target turns them into estimates, and those into columns. It owns
the loss, the pooling and the metrics. Both kinds have the same methods, which `Classes` explains.
"""

from collections.abc import Mapping
from typing import Any

import msgspec

from microfacies.targets.classes import Classes
from microfacies.targets.number import Number

Target = Classes | Number


def restore_target(stored: Mapping[str, Any]) -> Target:
    """Undo a target's `to_json`. A value of the wrong type raises a ValueError."""
    if "number" in stored:
        return msgspec.convert(stored["number"], Number)
    return msgspec.convert({"names": stored["classes"], **stored}, Classes)
