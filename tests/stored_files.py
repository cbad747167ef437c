"""Where the files of earlier releases lie, and the pictures that their models learnt from."""

from pathlib import Path

import numpy as np

STORED = Path(__file__).parent / "stored"


def pattern(number):
    """Colour ripples: fine for an even number, coarse for an odd one."""
    y, x, channel = np.ogrid[:60, :80, :3]
    pace = (0.9, 0.5)[number % 2] + 0.15 * np.sin(number)
    ripple = np.sin(pace * x + channel) * np.cos(pace * y + number)
    return (128 + (60 + number) * ripple).astype(np.uint8)
