"""A collection is read, grouped and searched with no label."""

import pytest
from PIL import Image
from stored_files import pattern

from microfacies import methods
from microfacies.catalog.build import Layout, build_catalog
from microfacies.embedding.collection import Collection
from microfacies.embedding.neighbours import Neighbours
from microfacies.options import MethodOptions
from microfacies.runtime.resources import open_runtime
from microfacies.views.view import Recipe


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collection")
    for name, number in zip("abcd", (0, 1, 6, 1), strict=True):
        Image.fromarray(pattern(number)).save(folder / f"{name}.png")
    (folder / "broken.png").write_bytes((folder / "a.png").read_bytes()[:200])
    catalog = build_catalog(folder, None, Layout("thin-section"), False)
    with open_runtime(1, None) as runtime:
        method = methods.create("texture", MethodOptions(), runtime.progress)
        collection = Collection(catalog.specimens, Recipe(catalog.kind), runtime)
        collection.embed(method.prepare, method.least_pixels)
        yield collection, method


def test_what_cannot_be_read_is_set_apart_once(embedded):
    collection, method = embedded
    items = collection.items
    collection.embed(method.prepare, method.least_pixels)
    assert collection.items is items
    assert [each.name for each in collection.specimens] == ["a.png", "b.png", "c.png", "d.png"]
    assert [item.specimen.name for item in collection.failed] == ["broken.png"]


def test_copies_share_a_group_and_like_rock_is_nearest(embedded):
    collection, _ = embedded
    assert (1, 3) in collection.grouping.duplicates
    assert Neighbours.of(collection.items).find_nearest(0, range(4))[0] == 2
