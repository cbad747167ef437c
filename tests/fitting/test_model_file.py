"""A damaged model, or a newer one, is refused as it is loaded, and runs no code."""

import io
import json
import pickle
import random
import struct
import subprocess
import sys
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import pytest
from damage import members_of, mutated, zipped
from stored_files import STORED, pattern

import microfacies
from microfacies.errors import MicrofaciesError
from microfacies.fitting.manifest import FORMAT_VERSION
from microfacies.fitting.model import load_model
from microfacies.fitting.model_file import is_model
from microfacies.runtime.workstore import pack, unpack

DAMAGED = "is damaged or is not a microfacies model"


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    """The members of a small model in today's format."""
    path = tmp_path_factory.mktemp("model") / "m"
    patterns, labels = [pattern(n) for n in range(8)], ["fine", "coarse"] * 4
    microfacies.train(patterns, path, labels=labels, method="mlp", folds=3, max_epochs=20)
    return members_of(path.read_bytes())


@pytest.fixture(params=["current", "texture-1", "cnn-gap-1"])
def members(request, current):
    if request.param == "current":
        return current
    return members_of((STORED / f"{request.param}.zip").read_bytes())


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "m").write_bytes(content if isinstance(content, bytes) else zipped(content))
        return load_model(tmp_path / "m")

    return load


def edited(members, change):
    change(manifest := json.loads(members["manifest.json"]))
    return members | {"manifest.json": json.dumps(manifest).encode()}


def test_a_model_that_was_unzipped_and_zipped_again_opens(members, load):
    again = zipped({"arrays/": b""} | dict(reversed(members.items())), zipfile.ZIP_DEFLATED)
    assert set(load(again).classes) == {"fine", "coarse"}


def test_changed_bytes_are_refused_or_change_nothing(current, load, tmp_path):
    sound = zipped(current)
    directory = range(sound.index(b"PK\1\2"), len(sound))
    for seed in range(150):
        content = mutated(sound, random.Random(seed), directory if seed % 2 else ())
        with suppress(MicrofaciesError):
            load(content)
            assert members_of(content) == current
        is_model(tmp_path / "m")
    for length in (0, 3, len(sound) // 2, len(sound) - 1):
        with pytest.raises(MicrofaciesError, match=DAMAGED):
            load(sound[:length])


def test_every_member_is_needed_whole(members, load):
    for name, content in members.items():
        wrong = [None, b"", content[: len(content) // 2], b"[1]"]
        if name.endswith(".npy") and (array := unpack(content)).size:
            wrong += [pack(np.concatenate([array, array])), pack(array.astype(str))]
            wrong += [pack(np.full(array.shape, np.nan))]
        for each in wrong:
            changed = {n: c for n, c in (members | {name: each}).items() if c is not None}
            with pytest.raises(MicrofaciesError, match=DAMAGED):
                load(changed)


@pytest.mark.parametrize(
    ("section", "name", "value"),
    [
        ("recipe", "kind", "sem"),
        ("recipe", "slices", "100"),
        ("recipe", "slices", 0),
        ("recipe", "axis", 3),
        ("recipe", "least_pixels", -1),
        ("settings", "pixels", 10**12),
        ("settings", "scale_um", "fine"),
        ("target", "classes", [1, 2]),
        ("target", "classes", ["a", "b", "c"]),
        ("target", "rule", {"lead": None}),
        ("target", "rule", {"lead": float("nan")}),
        ("recipe", "tile_um", float("nan")),
        ("recipe", "zoom", 2),
        ("run", "metrics", []),
    ],
)
def test_a_wrong_value_is_named(section, name, value, load):
    members = members_of((STORED / "texture-1.zip").read_bytes())
    named = {"classes": "classes|names", "rule": "lead"}.get(name, name)
    with pytest.raises(MicrofaciesError, match=f"{DAMAGED}.*({named})"):
        load(edited(members, lambda manifest: manifest[section].update({name: value})))


def test_a_pickle_is_never_loaded(current, load, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.save(buffer := io.BytesIO(), np.array([Touch()]), allow_pickle=True)
    with pytest.raises(MicrofaciesError, match=r"fingerprints\.npy holds pickled objects"):
        load(current | {"fingerprints.npy": buffer.getvalue()})
    with pytest.raises(MicrofaciesError, match=DAMAGED):
        load(pickle.dumps(Touch()))
    assert not (tmp_path / "ran").exists()


def test_declared_sizes_take_no_memory(current, load):
    header = {"descr": "<f4", "fortran_order": False, "shape": (10**9,)}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    large = bytearray(zipped(current))
    struct.pack_into("<I", large, large.index(b"PK\1\2") + 24, 3 * 10**9)
    tracemalloc.start()
    with pytest.raises(MicrofaciesError, match=r"does not hold the \(1000000000,\) values"):
        load(current | {"fingerprints.npy": buffer.getvalue()})
    with pytest.raises(MicrofaciesError, match="over 2 GB"):
        load(bytes(large))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_a_network_reads_no_other_file(load, tmp_path, monkeypatch):
    members = members_of((STORED / "texture-1.zip").read_bytes())
    graph = onnx.load_model_from_string(members["graphs/backbone.onnx"])
    graph.doc_string = "The word location does no harm."
    load(members | {"graphs/backbone.onnx": graph.SerializeToString()})
    monkeypatch.chdir(tmp_path)
    onnx.save(graph, "g.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    with pytest.raises(MicrofaciesError, match="refers to another file"):
        load(members | {"graphs/backbone.onnx": Path("g.onnx").read_bytes()})


@pytest.mark.parametrize(
    "change",
    [
        {"format_version": FORMAT_VERSION + 1},
        {"method": "transformer"},
        {"recipe": {"kind": "thin-section", "later": True}},
        {"target": {"classes": ["coarse", "fine"], "rule": {"later": 1}, "calibration": {}}},
    ],
)
def test_a_newer_model_asks_for_an_upgrade(change, current, load):
    with pytest.raises(MicrofaciesError, match=r"microfacies 99\.0, in a newer format.*Upgrade"):
        load(edited(current, lambda manifest: manifest.update(change, written_by="99.0")))


def test_loading_imports_no_heavy_library():
    code = (
        f"import sys, microfacies; microfacies.load_model({str(STORED / 'texture-1.zip')!r}); "
        "print(*({'onnx', 'torch', 'pandas', 'scipy', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
