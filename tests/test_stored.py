"""Files that a release wrote must open, and answer the same, in every later one.

Never write them again. They were trained on `pattern`, and `texture` has a one-layer backbone.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

import microfacies

STORED = Path(__file__).parent / "stored"


def pattern(number):
    """Colour ripples: fine for an even number, coarse for an odd one."""
    y, x, channel = np.ogrid[:60, :80, :3]
    pace = (0.9, 0.5)[number % 2] + 0.15 * np.sin(number)
    ripple = np.sin(pace * x + channel) * np.cos(pace * y + number)
    return (128 + (60 + number) * ripple).astype(np.uint8)


@pytest.mark.parametrize("name", ["texture-1", "cnn-gap-1"])
def test_a_stored_model_repeats_its_stored_results(name, tmp_path):
    then = microfacies.load_results(shutil.copytree(STORED / name, tmp_path / name))
    now = microfacies.predict(STORED / f"{name}.zip", [pattern(20), pattern(21)])
    assert now.run["model"]["sha256"] == then.run["model"]["sha256"]
    assert (
        now.specimens.predicted.tolist() == then.specimens.predicted.tolist() == ["fine", "coarse"]
    )
    np.testing.assert_allclose(now.views.p_fine, then.views.p_fine, atol=2e-3)
