"""What a model tells and shows of itself."""

import datetime
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image
from stored_files import STORED, pattern

import microfacies
from microfacies import MicrofaciesError, load_model
from microfacies.record import Run

NAMES = ["<b>fine</b>", r"$\coarse$"]


@pytest.fixture(scope="module")
def named():
    return microfacies.train([pattern(n) for n in range(6)], labels=NAMES * 3, folds=2)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """A saved model of a number, from two objectives and pixel sizes."""
    folder = tmp_path_factory.mktemp("measured")
    sheet = {"path": [f"{n}.png" for n in range(6)], "k": [1.5, 90.5, 2.5, 70.5, 1.25, 80.5]}
    sheet |= {"objective": ["10X", "20X"] * 3, "pixel_size_um": [2, 1] * 3}
    for number, name in enumerate(sheet["path"]):
        Image.fromarray(pattern(number)).save(folder / name)
    pd.DataFrame(sheet).to_csv(folder / "s.csv", index=False)
    path = tmp_path_factory.mktemp("model") / "m"
    microfacies.train(folder, path, labels=folder / "s.csv", target="k", log_target=True, folds=2)
    return load_model(path)


def test_a_saved_model_tells_its_date_objectives_and_pixel_sizes(measured):
    assert 0 <= (datetime.date.today() - measured.date).days <= 1
    facts = microfacies.info(measured)
    assert facts["date"] == measured.date.isoformat()
    assert (facts["objectives_seen"], facts["pixel_sizes_um"]) == ([10, 20], (1, 2))
    assert "10X, 20X" in measured._repr_html_()
    assert "1 to 2 µm" in measured._repr_html_()


@pytest.mark.parametrize(
    ("name", "release"), [("texture-1", "0.1"), ("mlp-2", "0.2"), ("texture-3", None)]
)
def test_an_older_model_tells_what_it_can(name, release, tmp_path):
    model = load_model(STORED / f"{name}.zip")
    assert model.date is None
    assert "not recorded" in model._repr_html_()
    assert f"version {release}," in model.outdated if release else model.outdated is None
    replace(model).save(tmp_path / "m")  # A changed model is written in today's format.
    assert load_model(tmp_path / "m").outdated == model.outdated


def test_class_names_stay_text_in_a_notebook_and_in_a_plot(named):
    assert "&lt;b&gt;fine&lt;/b&gt; (3)" in named._repr_html_()
    ax = named.plot(Figure().add_subplot())
    ax.figure.draw_without_rendering()
    assert tuple(label.get_text() for label in ax.get_yticklabels()) == named.classes
    drawn = np.zeros((2, 2), int)
    for text in ax.texts:
        drawn[text.get_position()[::-1]] = int(text.get_text())
    assert drawn.tolist() == named.run["metrics"]["texture"]["specimens"]["confusion"]


def test_a_number_is_plotted_as_it_was_scored(measured):
    ax = measured.plot(Figure().add_subplot())
    truth, predicted = np.log10(ax.collections[0].get_offsets().T)
    mae = measured.run["metrics"]["texture"]["specimens"]["mae"]
    assert np.abs(truth - predicted).mean() == pytest.approx(mae, abs=1e-4)
    assert (ax.get_xlabel(), ax.get_xscale()) == ("Measured k", "log")


def test_a_model_with_nothing_to_plot_says_why(named):
    with pytest.raises(MicrofaciesError, match="too old"):
        load_model(STORED / "mlp-2.zip").plot()
    with pytest.raises(MicrofaciesError, match="no score"):
        replace(named, record=Run()).plot()


def test_an_older_model_still_tells_that_its_score_was_of_ungrouped_files():
    assert load_model(STORED / "texture-3.zip").run["ungrouped"] is True
