from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st

from microfacies.embedding import vectors
from microfacies.embedding.backbone import DEFAULT_BACKBONE
from microfacies.embedding.cameras import level_light
from microfacies.embedding.prepared import PreparedRows
from microfacies.embedding.screen import Screen
from microfacies.methods import create
from microfacies.methods.texture import size_embedding
from microfacies.options import MethodOptions
from microfacies.runtime.progress import Progress
from microfacies.synthetic.sections import draw_section
from microfacies.views.scale import Scale
from microfacies.views.view import Extent, View, resize

FIELD = draw_section("Packstone", 4, fields=1, size=(448, 320))[0]


@pytest.fixture(scope="module")
def method():
    return create("texture", MethodOptions(), Progress())


def view_of(pixels, **more):
    return View(np.ascontiguousarray(pixels), (0, 0, *pixels.shape[1::-1]), **more)


def distance(one, other):
    return np.linalg.norm(one.astype(float) - other)


def test_the_vector_is_the_mean_and_log_deviation_of_timms_own_blocks(method):
    network = timm.create_model(DEFAULT_BACKBONE, pretrained=True).eval()
    depths = []
    for block in [block for stage in network.blocks for block in stage][:12]:
        block.register_forward_hook(lambda _, __, out: depths.append(out[0].flatten(1).clone()))
    with torch.no_grad():
        network(torch.from_numpy(level_light(FIELD, None)))
    means = torch.cat([depth.mean(dim=1) for depth in depths])
    deviations = torch.cat([depth.std(dim=1, correction=0) for depth in depths])
    expected = torch.cat([means, (deviations + 0.01).log()])
    unshrunk = replace(method.embedding, pixels=FIELD[..., 0].size)
    np.testing.assert_allclose(unshrunk(view_of(FIELD)), expected, atol=0.01, rtol=0.002)


@pytest.mark.parametrize("size", [(16, 16), (3000, 20), (33, 900)])
def test_any_shape_gives_finite_vectors(method, size):
    rows = method.prepare.run(view_of(resize(FIELD, *size)[..., 0]))
    prepared = PreparedRows(rows)
    assert (len(prepared.with_copies), len(prepared.contrasts)) == (6, 3)
    assert np.isfinite(rows).all()


def test_masked_cells_are_left_out_of_the_statistics(method):
    mask = np.ones(FIELD.shape[:2], bool)
    mask[:, 224:] = False
    half = np.where(mask[..., None], FIELD, FIELD.mean(axis=(0, 1)).astype(np.uint8))
    whole = method.embedding(view_of(FIELD))
    masked, unmasked = (method.embedding(view_of(half, mask=each)) for each in (mask, None))
    assert distance(masked, whole) < 0.5 * distance(unmasked, whole)


def test_at_one_scale_the_pixel_size_of_the_camera_matters_little(method):
    scaled = size_embedding(method.embedding.graph, [Extent(FIELD[..., 0].size, 2.0)])
    fine = resize(FIELD, 896, 640)[:, :448]
    same = scaled(view_of(FIELD[:, :224], scale=Scale(2.0, "")))
    told, misled = (scaled(view_of(fine, scale=Scale(um, ""))) for um in (1.0, 2.0))
    assert distance(told, same) < 0.3 * distance(misled, same)


@given(st.lists(st.tuples(st.floats(1, 8), st.integers(300, 10**8)), min_size=1, max_size=6))
def test_the_scale_never_enlarges_a_training_view_more_than_twice(method, extents):
    sized = size_embedding(method.embedding.graph, [Extent(n, um) for um, n in extents])
    assert max(um for um, _ in extents) <= 2 * sized.scale_um * (1 + 1e-9)


def test_one_mistyped_pixel_size_does_not_set_the_scale(method):
    extents = [Extent(336**2, um) for um in [2.0] * 7 + [200.0]]
    sized = size_embedding(method.embedding.graph, extents)
    assert sized.scale_um == 2
    assert "too coarse" in sized.check_size(200.0, 384)


def test_a_method_and_its_screen_shrink_a_view_once_to_each_size(method, monkeypatch):
    large, sizes = resize(FIELD, 900, 640), []

    def count(pixels, *size):
        sizes.extend([size] * (pixels.shape == large.shape))
        return resize(pixels, *size)

    monkeypatch.setattr(vectors, "resize", count)
    view = view_of(large)
    prepared = PreparedRows(method.prepare.run(view))
    Screen(method.embedding, shared=True).prepare.run(view)
    assert np.array_equal(prepared.view, method.embedding(view))
    assert sizes == [(384, 288), (768, 576)]
