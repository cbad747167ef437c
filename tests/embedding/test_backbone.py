import json
import shutil
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from microfacies.embedding.backbone import DEFAULT_BACKBONE, load_backbone, make_dense
from microfacies.errors import MicrofaciesError
from microfacies.runtime.progress import Progress

FILES = ("config.json", "model.safetensors")
IMAGE = np.random.default_rng(0).normal(size=(1, 3, 96, 160)).astype(np.float32)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MICROFACIES_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def hub_files():
    return [huggingface_hub.hf_hub_download(f"timm/{DEFAULT_BACKBONE}", name) for name in FILES]


@pytest.fixture
def folder(hub_files, tmp_path, monkeypatch):
    """A copy of the default backbone, on a computer that cannot reach the hub."""

    def refuse(*_):
        raise OSError("No connection. Try again.")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    for file in hub_files:
        shutil.copy(file, tmp_path)
    return tmp_path


def load(backbone):
    return load_backbone(str(backbone), Progress())


def run_blocks(network, count):
    outputs = []
    for block in [block for stage in network.blocks for block in stage][:count]:
        block.register_forward_hook(lambda _, __, output: outputs.append(output.clone()))
    with torch.no_grad():
        network.eval()(torch.from_numpy(IMAGE))
    return outputs


def check_equals(graph, blocks):
    for grid, block in zip(make_dense(graph)(IMAGE), blocks, strict=True):
        np.testing.assert_allclose(grid, block, atol=1e-3, rtol=1e-3)
    for cells, power in zip(graph(IMAGE), (1, 2), strict=True):
        pooled = [torch.nn.functional.adaptive_avg_pool2d(b**power, (3, 5)) for b in blocks]
        np.testing.assert_allclose(cells, torch.cat(pooled, dim=1), atol=1e-3, rtol=1e-3)


def test_the_built_graph_gives_timms_grids_and_their_moments(folder):
    network = timm.create_model(f"local-dir:{folder}", pretrained=True)
    check_equals(load(folder), run_blocks(network, 12))


def test_another_network_is_exported_without_this_computers_paths(tmp_path):
    torch.manual_seed(0)
    network = timm.create_model("test_efficientnet")
    save_file(network.state_dict(), tmp_path / "model.safetensors")
    config = {"architecture": "test_efficientnet", "pretrained_cfg": network.pretrained_cfg}
    (tmp_path / "config.json").write_text(json.dumps(config))
    graph = load(tmp_path)
    check_equals(graph, run_blocks(network, 5))
    assert json.dumps(str(torch.__path__[0]))[1:-1].encode() not in graph.onnx


def test_the_hub_and_a_folder_give_one_graph_without_pytorch(hub_files, tmp_path):
    for file in hub_files:
        shutil.copy(file, tmp_path)
    program = (
        "import sys; sys.modules.update(torch=None, timm=None, onnxscript=None)\n"
        "from microfacies.embedding.backbone import Progress, load_backbone\n"
        "print(*(load_backbone(name, Progress()).key for name in (None, sys.argv[1])))"
    )
    keys = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True).split()
    assert keys == [load(DEFAULT_BACKBONE).key] * 2


@pytest.mark.parametrize("missing", ["torch", "timm", "onnxscript"])
def test_another_backbone_says_how_to_install_what_it_needs(missing, monkeypatch):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(MicrofaciesError, match=r'pip install "microfacies\[networks\]"'):
        load("resnet18.a1_in1k")


def test_an_unknown_backbone_is_not_replaced():
    with pytest.raises(MicrofaciesError, match='"mobilenet9" is neither a folder nor a timm model'):
        load("mobilenet9")


def test_with_no_hub_the_error_tells_of_the_folder(folder):
    with pytest.raises(MicrofaciesError, match=r"\(No connection\)\. Connect .* with --backbone"):
        load(DEFAULT_BACKBONE)


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_short_or_missing_is_an_error(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:300])
    with pytest.raises(MicrofaciesError, match=r"^Cannot load .* Copy its two files again\.$"):
        load(folder)
    (folder / name).unlink()
    with pytest.raises(MicrofaciesError, match=f"has no {name}"):
        load(folder)


def test_a_graph_is_made_once_and_again_when_its_file_is_damaged(empty_cache, monkeypatch):
    graphs = iter([b"first", b"second"])
    monkeypatch.setattr("microfacies.embedding.backbone._make_graph", lambda *_: next(graphs))
    assert [load(DEFAULT_BACKBONE).onnx for _ in "ab"] == [b"first"] * 2
    (path,) = (empty_cache / "backbones").iterdir()
    path.write_bytes(path.read_bytes()[:-1])
    assert load(DEFAULT_BACKBONE).onnx == b"second"
