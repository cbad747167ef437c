import numpy as np
import pytest
from PIL import Image

import microfacies
from microfacies.catalog.build import Layout, build_catalog
from microfacies.catalog.objectives import find_objectives, parse_objective
from microfacies.catalog.sheets.columns import Columns
from microfacies.errors import MicrofaciesError
from microfacies.record import Run
from microfacies.results.gallery import Gallery, record_readings

STATED = {
    "sample_15_2.5X_PP_1.jpg": 2.5, "TS14/10x/1.jpg": 10, "40x/TS14/a x4.tif": 4, "x40.jpg": 40,
    "TS14_2_5x.jpg": 2.5, "2p5x/1.jpg": 2.5, "TS 3 (2,5×).png": 2.5, "7_10xPPL.jpg": 10,
    "sample_2_5x.jpg": 5, "TS14-10X-1.jpg": 10, "obj20x.jpg": 20, "TS_3_2x.jpg": 2,
    "10x/512x512/x10_y20.png": 10,
}  # fmt: skip
UNSTATED = (
    "512x512.png 500x500x900.tif TS10XPL.jpg 10XPL.jpg 12_XPL.jpg box10.jpg tile_x10_y20.png "
    "y20-x10.png 3X-12.jpg 4X-12.jpg U1467B-10X-2W.jpg 10x10.png 7x.jpg a@2x.png 3012.5x.jpg "
    "10x/4x_and_20x.jpg x1.jpg 10x_10y.png"
)


@pytest.mark.parametrize(
    ("path", "power"), [*STATED.items(), *((p, None) for p in UNSTATED.split())]
)
def test_a_path_states_only_a_real_objective(path, power):
    assert find_objectives([path]).get(path) == power


def test_a_counter_is_told_by_the_other_names():
    assert not find_objectives(f"tile_x{n}.png" for n in range(12))
    assert set(find_objectives(f"A7_{n}_5x.jpg" for n in (1, 2, 3)).values()) == {5}
    assert list(find_objectives(["A_7_5x.jpg", "A_7_2_5x.jpg"]).values()) == [5, 2.5]


def test_a_cell_is_read_however_it_is_typed():
    cells = ["10X", "x10", "10×", "10", "10.0", "X 10", "10 x", "Plan 10x/0.25", "10x objective"]
    assert set(map(parse_objective, cells)) == {10}
    assert set(map(parse_objective, ["low", "10X; 2.5X", "4x10", "0", "-5", "1,000"])) == {None}


@pytest.fixture
def read(tmp_path):
    (data := tmp_path / "data").mkdir()
    for name in ("a_4x.png", "b_4x.png", "c.png"):
        Image.fromarray(np.random.default_rng(0).integers(0, 255, (32, 32), "u1")).save(data / name)

    def read(header, cells=("2,5x", "high", "low"), **columns):
        rows = (f"{n};{cell}" for n, cell in zip(("a_4x", "b_4x", "c"), cells, strict=True))
        (tmp_path / "s.csv").write_text("\n".join([f"path;{header}", *rows]))
        layout = Layout("thin-section", columns=Columns(**columns))
        return build_catalog(data, tmp_path / "s.csv", layout, False)

    return read


def powers(catalog):
    return [specimen.sources[0].objective for specimen in catalog.specimens]


@pytest.mark.parametrize(
    ("header", "flag"), [("Objective", None), ("Magnification", None), ("Lens", "lens")]
)
def test_a_cell_wins_over_the_name_and_is_carried_as_typed(read, header, flag):
    catalog = read(header, objective=flag)
    assert powers(catalog) == [2.5, 4, None]
    assert [s.facts for s in catalog.specimens] == [{header: c} for c in ("2,5x", "high", "low")]
    assert catalog.notes[0].startswith('s.csv, row 4: "low" is not taken as an objective.')


def test_the_objective_wins_over_the_total_magnification(read):
    assert powers(read("Magnification;Objective;Objective", ["100;10;10"] * 3)) == [10] * 3
    with pytest.raises(MicrofaciesError, match="--objective-column"):
        read("Lens", objective="Power")


def test_inspect_shows_the_objective_and_results_keep_it(read, tmp_path):
    catalog = read("objective")
    rows = microfacies.inspect(catalog.root, labels=tmp_path / "s.csv").specimen_rows
    assert [row["objective"] for row in rows] == ["2.5X", "4X", None]
    readings = record_readings(catalog.specimens)
    gallery = Gallery(Run(recipe={"kind": "thin-section"}, readings=readings))
    assert gallery.describe_source("a_4x.png").objective == 2.5
