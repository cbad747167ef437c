"""Fixtures for the tests, and for the examples in docstrings."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

from microfacies.synthetic.files import Order, write_section
from microfacies.synthetic.sections import TEXTURES, draw_section

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """Nothing is read from, or left in, the developer's own cache."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MICROFACIES_CACHE", str(folder))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield folder


@pytest.fixture(scope="session")
def real_data():
    if "MICROFACIES_DATA" not in os.environ:
        pytest.skip("MICROFACIES_DATA is not set")
    return Path(os.environ["MICROFACIES_DATA"])


@pytest.fixture(scope="session")
def sections(tmp_path_factory):
    """<class>/TS-<n>/field-<m>.jpg: four specimens of each of three textures. Do not change it."""
    root = tmp_path_factory.mktemp("sections")
    for number, label in enumerate([t for t in TEXTURES if t != "Packstone"] * 4):
        write_section(Order(root / label / f"TS-{number}", label, number))
    return root


@pytest.fixture(scope="session")
def model_path(sections, tmp_path_factory):
    import microfacies

    path = tmp_path_factory.mktemp("model") / "rock.model"
    microfacies.train(sections, path)
    return path


@pytest.fixture(scope="session")
def example_folder(sections, model_path, tmp_path_factory):
    """What the verbs' examples name: `sections`, `rock.model`, `new-sections` and `results`."""
    import microfacies

    root = tmp_path_factory.mktemp("examples")
    shutil.copytree(sections, root / "sections")
    shutil.copy(model_path, root)
    (new := root / "new-sections").mkdir()
    Image.fromarray(draw_section("Grainstone", 60, fields=1)[0]).save(new / "TS-31.jpg", quality=90)
    (sheet := root / "depths.csv").write_text("path,well,Depth (m)\nTS-31.jpg,A-1,1200.5\n")
    microfacies.predict(model_path, new, root / "results", labels=sheet, report=False)
    return root


@pytest.fixture(autouse=True)
def _enter_example_folder(request):
    is_example = isinstance(request.node, pytest.DoctestItem)
    if is_example and (
        request.path.parent.name in ("api", "results")
        or request.node.name == "microfacies"
        or request.path.name == "model.py"
    ):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("example_folder"))
