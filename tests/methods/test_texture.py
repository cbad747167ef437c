import json
import shutil
from dataclasses import replace

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge

from microfacies.embedding.backbone import DEFAULT_BACKBONE, load_backbone
from microfacies.embedding.lighting import levelled
from microfacies.errors import MicrofaciesError
from microfacies.methods import create, ridge
from microfacies.methods.method import Examples, Options
from microfacies.runtime.progress import Progress
from microfacies.synthetic.sections import thin_section
from microfacies.targets.classes import Classes
from microfacies.views.scale import Scale
from microfacies.views.view import Extent, View, resized

FIELD = thin_section("Packstone", 4, fields=1, size=(448, 320))[0]


@pytest.fixture(scope="module")
def method():
    return create("texture", Options(), Progress())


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
        network(torch.from_numpy(levelled(FIELD, None)))
    means = torch.cat([depth.mean(dim=1) for depth in depths])
    deviations = torch.cat([depth.std(dim=1, correction=0) for depth in depths])
    expected = torch.cat([means, (deviations + 0.01).log()])
    unshrunk = replace(method.embedding, pixels=FIELD[..., 0].size)
    np.testing.assert_allclose(unshrunk(view_of(FIELD)), expected, atol=0.01, rtol=0.002)


def test_exposure_and_white_balance_drop_out_of_the_input():
    dimmed = (FIELD * np.array([0.6, 0.75, 0.9]) + 0.5).astype(np.uint8)
    assert np.abs(levelled(dimmed, None) - levelled(FIELD, None)).mean() < 0.05


@pytest.mark.parametrize("size", [(16, 16), (3000, 20), (33, 900)])
def test_any_shape_gives_finite_vectors(method, size):
    vectors = method.prepare.run(view_of(resized(FIELD, *size)[..., 0]))
    assert vectors.shape[0] == 6 + ridge.CONTRASTS
    assert np.isfinite(vectors).all()


def test_masked_cells_are_left_out_of_the_statistics(method):
    mask = np.ones(FIELD.shape[:2], bool)
    mask[:, 224:] = False
    half = np.where(mask[..., None], FIELD, FIELD.mean(axis=(0, 1)).astype(np.uint8))
    whole = method.embedding(view_of(FIELD))
    masked, unmasked = (method.embedding(view_of(half, mask=each)) for each in (mask, None))
    assert distance(masked, whole) < 0.5 * distance(unmasked, whole)


def test_at_one_scale_the_pixel_size_of_the_camera_matters_little(method):
    scaled = method.sized_for([Extent(FIELD[..., 0].size, 2.0)])
    fine = resized(FIELD, 896, 640)[:, :448]
    same = scaled.embedding(view_of(FIELD[:, :224], scale=Scale(2.0, "")))
    told, misled = (scaled.embedding(view_of(fine, scale=Scale(um, ""))) for um in (1.0, 2.0))
    assert distance(told, same) < 0.3 * distance(misled, same)


@given(st.lists(st.tuples(st.floats(1, 8), st.integers(300, 10**8)), min_size=1, max_size=6))
def test_the_scale_never_enlarges_a_training_view_more_than_twice(method, extents):
    assert max(um for um, _ in extents) <= 2 * method.sized_for(
        [Extent(n, um) for um, n in extents]
    ).embedding.scale_um * (1 + 1e-9)


def test_one_mistyped_pixel_size_does_not_set_the_scale(method):
    sized = method.sized_for([Extent(336**2, um) for um in [2.0] * 7 + [200.0]])
    assert sized.embedding.scale_um == 2
    assert "too coarse" in sized.doubt(200.0, 384)


def test_a_backbone_folder_gives_the_same_vectors(method, tmp_path):
    for name in ("config.json", "model.safetensors"):
        with pytest.raises(MicrofaciesError, match=f"has no {name}"):
            load_backbone(str(tmp_path), Progress())
        shutil.copy(huggingface_hub.hf_hub_download(f"timm/{DEFAULT_BACKBONE}", name), tmp_path)
    embedding = replace(method.embedding, graph=load_backbone(str(tmp_path), Progress()))
    assert np.array_equal(embedding(view_of(FIELD)), method.embedding(view_of(FIELD)))
    assert json.dumps(str(torch.__path__[0]))[1:-1].encode() not in embedding.graph.onnx


def test_an_unknown_backbone_is_not_replaced():
    with pytest.raises(MicrofaciesError, match='"mobilenet9" is neither a folder nor a timm model'):
        load_backbone("mobilenet9", Progress())


def test_left_out_scores_are_those_of_fits_without_the_group():
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=(30, 8)).astype("f4"), rng.random((30, 2)).astype("f4")
    groups = rng.integers(5, size=30)
    _, held_out = ridge.leave_groups_out(rows @ rows.T, targets, groups, 0.3)
    for out in (groups == group for group in range(5)):
        expected = KernelRidge(alpha=0.3).fit(rows[~out], targets[~out]).predict(rows[out])
        np.testing.assert_allclose(held_out[out], expected, atol=1e-3)


@pytest.mark.parametrize("landmarks", [3200, 120])
@pytest.mark.parametrize("radial", [False, True])
def test_the_head_finds_the_kernel_that_the_classes_need(radial, landmarks):
    rows = np.random.default_rng(1).normal(size=(700, 3)).astype(np.float32)
    codes = (rows[:, 0] * (rows[:, 1] if radial else 1) > 0).astype(int)
    inputs = list(np.pad(rows[:500, None], [(0, 0), (0, ridge.CONTRASTS), (0, 0)]))
    examples = Examples(inputs, np.eye(2)[codes[:500]], np.arange(500), Classes(("a", "b")).loss)
    head, _ = ridge.fit_ridge(examples, 0, landmarks)
    assert (head(rows[500:]).argmax(axis=1) == codes[500:]).mean() > 0.88
    assert len(head.landmarks) == min(landmarks, 500) or not radial
