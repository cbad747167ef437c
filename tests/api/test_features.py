import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import microfacies
from microfacies import MicrofaciesError
from microfacies.cli.commands import app
from microfacies.methods.features import NAMES
from microfacies.outputs.feature_plots import name_plots
from microfacies.synthetic.files import Order, write_plug
from microfacies.synthetic.plugs import LITHOLOGIES
from microfacies.transformers import DunhamFeatures, TextureEmbedding

SPOT = np.pad(np.full((2, 3), 255, np.uint8), 2)


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / "data"
    (root / "deep").mkdir(parents=True)
    Image.fromarray(SPOT).save(root / "deep" / "spot.png")
    Image.new("RGB", (1, 1), "red").save(root / "dot.png")
    Image.new("L", (300, 200), 255).save(root / "=blank $x$.png")
    return root


@pytest.fixture(scope="module")
def fields(sections):
    return sorted([*sections.glob("Mudstone/*/*-1.jpg"), *sections.glob("Grainstone/*/*-1.jpg")])


def test_the_command_measures_tiny_and_blank_files_and_outlives_a_broken_one(folder, tmp_path):
    (folder / "broken.jpg").write_text("no")
    table, plots = tmp_path / "features.csv", tmp_path / "plots"
    arguments = ["features", str(folder), "-o", str(table), "--plots", str(plots)]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 1
    assert "Failed: broken.jpg" in result.stderr
    rows = pd.read_csv(table)
    assert list(rows) == ["path", *NAMES]
    assert rows.path.tolist() == ["'=blank $x$.png", "deep/spot.png", "dot.png"]
    assert rows.area_1.tolist() == [0, 6, 0]
    assert rows.mode_share.tolist() == pytest.approx([1, 36 / 42, 1])
    assert len(list(plots.glob("*-features.png"))) == 3


def test_the_api_warns_of_a_missing_row(folder):
    with pytest.warns(UserWarning, match="gone.png"):
        frame = microfacies.features([folder / "dot.png", folder / "gone.png"])
    assert (len(frame), list(frame.attrs["failed"])) == (1, [str(folder / "gone.png")])
    with pytest.raises(MicrofaciesError, match="No image could be read"):
        microfacies.features([folder / "gone.png"])


def test_arrays_of_any_depth_measure_like_files(folder):
    arrays = [SPOT, SPOT / 255, SPOT.astype(np.uint16) * 257, np.dstack([SPOT] * 3)]
    expected = microfacies.features(folder / "deep").drop(columns="path").to_numpy()
    assert (microfacies.features(arrays).drop(columns="path").to_numpy() == expected).all()


def test_grey_is_luma():
    # Green is brighter than magenta by luma, though darker by the mean of the channels.
    image = np.uint8([[(0, 255, 0), (255, 0, 255), (255, 0, 255)]])
    assert microfacies.features(image).white_pixels[0] == 1


def test_a_white_frame_is_no_area_unless_asked_for(fields):
    rock = np.asarray(Image.open(fields[-1]))
    framed = np.pad(rock, ((30, 30), (30, 30), (0, 0)), constant_values=255)
    assert microfacies.features(framed).length_1[0] <= rock.shape[1]
    assert microfacies.features(framed, whole_image=True).length_1[0] == framed.shape[1]


def test_slices_have_an_index_and_a_plot_each(tmp_path):
    scan = write_plug(Order(tmp_path / "scans" / "P1", LITHOLOGIES[0], 0), (24, 96, 96))
    frame = microfacies.features(scan, kind="ct", slices=3, plots=tmp_path / "plots")
    assert list(frame) == ["path", *NAMES, "index"]
    assert frame["index"].nunique() == len(list((tmp_path / "plots").iterdir())) == 3


def test_a_glob_is_taken_and_jobs_change_nothing(fields):
    assert len(microfacies.features(fields[0].parent.glob("*.jpg"))) == 3
    assert microfacies.features(fields, jobs=1).equals(microfacies.features(fields, jobs=3))


def test_only_an_earlier_table_is_replaced(folder, tmp_path):
    table = tmp_path / "features.csv"
    for _ in range(2):
        microfacies.features(folder, table)
    table.write_text("path,label\n")
    for options, message in [
        ({"output": table}, "exists and is not a table"),
        ({"output": tmp_path}, "not a CSV file"),
        ({"output": folder / "features.csv"}, "inside the data folder"),
        ({"plots": folder / "plots"}, "inside the data folder.*--plots"),
        ({"plots": table}, "is a file. Give --plots"),
    ]:
        with pytest.raises(MicrofaciesError, match=message):
            microfacies.features(folder, **options)
    assert table.read_text() == "path,label\n"


@given(st.lists(st.sampled_from(["a/b", "a_b", "A:B", "a_b~2", "..", "岩" * 200]) | st.text()))
def test_plot_names_are_safe_and_distinct(names):
    stems = name_plots(names)
    assert len({stem.casefold() for stem in stems}) == len(names)
    assert all(
        0 < len(stem.encode()) < 180 and not set(stem) & set('./\\:*?"<>|') for stem in stems
    )


@pytest.mark.parametrize("transformer", [DunhamFeatures(n_jobs=2), TextureEmbedding()])
def test_a_transformer_works_in_a_search_and_a_pickle(transformer, fields):
    labels = [path.parts[-3] for path in fields]
    pipeline = make_pipeline(clone(transformer), StandardScaler(), LogisticRegression())
    grid = {f"{pipeline.steps[0][0]}__whole_image": [False, True]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(fields, labels)
    arrays = [np.asarray(Image.open(path)) for path in fields]
    assert pickle.loads(pickle.dumps(search)).predict(arrays).tolist() == labels
    named = clone(transformer).set_output(transform="pandas").transform(fields[:1])
    assert list(named) == list(search.best_estimator_[:-1].get_feature_names_out())


def test_a_transformer_takes_a_column_of_paths(fields):
    sheet = pd.DataFrame({"file": [str(path) for path in fields[:2]]})
    expected = microfacies.features(fields[:2])[list(NAMES)].to_numpy()
    for column in ("file", ["file"]):
        found = make_column_transformer((DunhamFeatures(), column)).fit_transform(sheet)
        assert (found == expected).all()


@pytest.mark.parametrize(
    ("images", "message"),
    [("a.png", "one image"), (SPOT, "one image"), ([], "empty"), ([SPOT, None], "array 2")],
)
def test_a_transformer_names_bad_input(images, message):
    with pytest.raises(MicrofaciesError, match=message):
        DunhamFeatures().transform(images)
