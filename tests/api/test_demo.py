from dataclasses import replace
from functools import partial

import pandas as pd
from click.testing import CliRunner

from microfacies.api import demo
from microfacies.cli.commands import app


def test_the_demo_runs_and_says_that_it_is_synthetic(tmp_path, monkeypatch):
    """With fewer specimens, and smaller plugs, since drawing them is most of its time."""
    sections, plugs = demo._SETS
    plugs = replace(plugs, per_class=2, write=partial(plugs.write, shape=(10, 128, 128)), slices=2)
    monkeypatch.setattr(demo, "_SETS", (replace(sections, per_class=4), plugs))
    done = CliRunner().invoke(app, ["demo", str(tmp_path / "demo")], catch_exceptions=False)
    assert done.exit_code == 0
    assert "Synthetic thin sections" in done.stdout
    assert "Synthetic plugs" in done.stdout
    table = pd.read_csv(tmp_path / "demo/thin-sections/results/specimens.csv")
    truth = pd.read_csv(tmp_path / "demo/thin-sections/new-labels.csv").set_index("path").label
    assert (table.predicted == table.specimen.map(truth)).mean() >= 0.75
