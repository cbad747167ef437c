import shutil

import numpy as np
import pandas as pd
import pytest
import tifffile
from ct_formats import WITHOUT_VOXEL_SIZE, WRITERS
from PIL import Image

import microfacies
from microfacies.catalog.specimen import Source
from microfacies.synthetic.files import Order, write_plug
from microfacies.synthetic.plugs import LITHOLOGIES, draw_plug
from microfacies.views.reading import read_views
from microfacies.views.view import Recipe

SHAPE = (24, 96, 96)
NEW = draw_plug("Spherulite", 99, SHAPE).volume.clip(max=65000)
SHARES = [f"p_{name}" for name in LITHOLOGIES]


@pytest.fixture(scope="module")
def plugs(tmp_path_factory):
    root = tmp_path_factory.mktemp("plugs")
    for number, label in enumerate(LITHOLOGIES * 3):
        write_plug(Order(root / label / f"P{number}", label, number), SHAPE)
    return root


@pytest.fixture(scope="module")
def model(plugs):
    return microfacies.train(plugs, slices=4)


def shares(model, data, **options):
    return microfacies.predict(model, data, **options).specimens[SHARES].to_numpy()


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_prediction(name, model, tmp_path):
    path = WRITERS[name](NEW, tmp_path, 50.0)
    given = 50.0 if name in WITHOUT_VOXEL_SIZE else None
    expected = shares(model, NEW, pixel_size_um=50.0)
    np.testing.assert_allclose(shares(model, path, pixel_size_um=given), expected, atol=1e-4)


@pytest.mark.parametrize(
    "changed",
    [
        NEW.astype(np.float32) / 7000 - 3,
        (NEW // 3 + 20000).astype(np.uint16),
        (NEW * (255 / NEW.max())).round().astype(np.uint8),
    ],
    ids=["float", "window", "8-bit"],
)
def test_bit_depth_and_grey_window_do_not_change_the_answer(changed, model):
    one, two = (shares(model, volume, pixel_size_um=50.0) for volume in (NEW, changed))
    np.testing.assert_allclose(one, two, atol=0.03)


def test_slices_are_equally_spaced_and_all_rock():
    made = draw_plug("Grainstone", 5, (60, 96, 96))
    views = list(read_views(Source("p", made.volume), Recipe("ct", slices=7)))
    steps = np.diff([view.index for view in views])
    assert (len(views), np.ptp(steps) <= 1, steps.sum() > 35) == (7, True, True)
    for view in views:
        x, y, width, height = view.box
        assert made.rock[view.index, y : y + height, x : x + width].mean() > 0.99


@pytest.mark.parametrize(("axis", "order"), [("y", (1, 0, 2)), ("x", (1, 2, 0))])
def test_axis_undoes_a_reslice(axis, order, model):
    turned = shares(model, NEW.transpose(order), pixel_size_um=50.0, axis=axis)
    np.testing.assert_allclose(turned, shares(model, NEW, pixel_size_um=50.0), atol=1e-4)


@pytest.mark.parametrize(
    ("um", "reason"), [(None, "pixel size is unknown"), (400, "too coarse"), (2, "too little rock")]
)
def test_a_plug_that_cannot_be_brought_to_scale_is_referred(um, reason, model, tmp_path):
    model.save(tmp_path / "m")
    (row,) = microfacies.predict(tmp_path / "m", NEW, pixel_size_um=um).specimen_rows
    assert (row["status"], reason in row["reason"]) == ("review", True)


def test_where_only_some_sizes_are_known_none_is_used(plugs, tmp_path):
    data = shutil.copytree(plugs, tmp_path / "data")
    np.save(data / "Spherulite" / "bare.npy", NEW)
    model = microfacies.train(data, slices=1)
    assert "unknown for Spherulite/bare.npy" in model.run["notes"][0]
    assert model.fitted.predictor.embedding.check_size(None, 50) is None


def test_each_bad_plug_fails_alone_with_its_cause(model, tmp_path):
    tifffile.imwrite(tmp_path / "good.tif", NEW)
    (tmp_path / "truncated.tif").write_bytes((tmp_path / "good.tif").read_bytes()[:99999])
    NEW.tofile(tmp_path / "short_96x96x25_uint16.raw")
    np.save(tmp_path / "blank.npy", np.zeros(SHAPE))
    np.save(tmp_path / "nan.npy", np.full(SHAPE, np.nan))
    np.save(tmp_path / "segmented.npy", np.median(NEW) < NEW)
    (tmp_path / "unread.txm").touch()
    for folder in ("mixed", "two", "projections"):
        (tmp_path / folder).mkdir()
        for z, pixels in enumerate(NEW):
            name = "b" if folder == "two" and z % 2 else "a"
            pixels = pixels[:90] if folder == "mixed" and z > 12 else pixels
            tifffile.imwrite(tmp_path / folder / f"{name}_{z:03}.tif", pixels)
    (tmp_path / "projections" / "a.xtekct").write_text("[XTekCT]\n")
    table = microfacies.predict(model, tmp_path).specimens.set_index("specimen")
    causes = {
        "truncated.tif": "cut short|truncated|damaged",
        "short_96x96x25_uint16.raw": "bytes",
        "blank.npy": "blank",
        "nan.npy": "NaN",
        "segmented.npy": "segmented",
        "unread.txm": "not read",
        "mixed": "90",
        "two": "2 series",
        "projections": "projections, not slices",
    }
    assert (
        set(table.index[table.status == "failed"]) == set(causes) == set(table.index) - {"good.tif"}
    )
    for name, cause in causes.items():
        assert table.reason.str.contains(cause)[name], table.reason[name]


def test_a_sheet_gives_a_raw_file_its_geometry(model, tmp_path):
    (tmp_path / "data").mkdir()
    NEW.astype(">u2").tofile(tmp_path / "data" / "P7.raw")
    (tmp_path / "s.csv").write_text("path,raw_shape,raw_dtype,pixel_size_um\nP7,96x96x24,>u2,50")
    from_sheet = shares(model, tmp_path / "data", labels=tmp_path / "s.csv")
    assert np.array_equal(from_sheet, shares(model, NEW, pixel_size_um=50.0))


def test_a_sheet_can_name_single_slices_as_specimens(model, tmp_path):
    (tmp_path / "data").mkdir()
    for z in (10, 11, 12):
        tifffile.imwrite(tmp_path / "data" / f"{z}.tif", NEW[z])
    (tmp_path / "s.csv").write_text("path\n10.tif\n11.tif")
    results = microfacies.predict(model, tmp_path / "data", labels=tmp_path / "s.csv")
    assert results.views.specimen.tolist() == ["data/10.tif", "data/11.tif"]


def test_methods_are_compared_on_the_same_nested_folds(plugs):
    names = ["texture", "cnn-spp", "cnn-gap"]
    options = {"slices": 2, "native_size": True, "max_epochs": 2}
    results = microfacies.evaluate(plugs, method=names, nested=True, **options)
    folds = results.specimens.groupby("method")[["specimen", "fold", "validation_fold"]]
    one, two, three = (table.to_numpy().tolist() for _, table in folds)
    assert one == two == three
    metrics = results.run["metrics"]["cnn-spp"]
    assert (metrics["models"], len(metrics["curves"][0]["validation_loss"])) == (6, 2)
    assert list(metrics["best_validation_model"]["recall"]) == ["training", "validation", "test"]


def test_a_saved_network_repeats_its_held_out_score(plugs, tmp_path):
    model = microfacies.train(plugs, tmp_path / "m", method="cnn", slices=2, max_epochs=1)
    assert (model.run["scored"]["specimens"], len(model.training)) == (3, 6)
    again = microfacies.evaluate(plugs, model=tmp_path / "m").run
    assert (
        again["metrics"]["cnn"]["views"]["confusion"]
        == model.run["metrics"]["cnn"]["views"]["confusion"]
    )
    assert len(again["left_out"]) == 6


def test_inspect_reports_sizes_gaps_duplicates_and_unmatched_rows(plugs, tmp_path):
    (data := tmp_path / "data").mkdir()
    for name in ("a.tif", "copy.tif", "unlisted.tif"):
        shutil.copy(plugs / "Grainstone" / "P0.tif", data / name)
    (data / "gappy").mkdir()
    for z in [*range(10), *range(14, 24)]:
        tifffile.imwrite(data / "gappy" / f"s{z}.tif", NEW[z])
    (tmp_path / "s.csv").write_text("path\na.tif\ncopy.tif\ngappy\nlost.tif")
    microfacies.inspect(data, out := tmp_path / "out", labels=tmp_path / "s.csv", slices=3)
    a, copy, gappy, lost = pd.read_csv(out / "specimens.csv").to_dict("records")
    assert (a["shape"], a["dtype"], "ImageJ" in a["pixel_size_source"]) == (
        "96x96x24",
        "uint16",
        True,
    )
    assert a["pixel_size_um"] == pytest.approx(draw_plug("Grainstone", 0, SHAPE).voxel_um)
    assert (copy["duplicate_of"], copy["group"]) == ("a.tif", a["group"])
    assert np.isnan(gappy["pixel_size_um"])
    assert "Gaps in the slice numbers after s9.tif" in gappy["notes"]
    assert 'row 5: no file or folder "lost.tif"' in lost["reason"]
    assert pd.read_csv(out / "skipped.csv").path.tolist() == ["unlisted.tif"]
    assert list(pd.read_csv(out / "views.csv")) == [
        "specimen",
        "path",
        "index",
        "x",
        "y",
        "width",
        "height",
    ]
    assert (np.asarray(Image.open(out / "contact-sheet.png")) == (230, 159, 0)).all(axis=2).any()
