import os
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from microfacies.cli.commands import app


def run(*arguments, python=(), **environment):
    command = [sys.executable, *python, "-m", "microfacies", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def imported(done):
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_has_examples_and_imports_nothing_heavy():
    done = run("evaluate", "--help", python=["-X", "importtime"])
    assert "Examples" in done.stdout
    assert "click" in imported(done)
    assert not imported(done) & {"numpy", "cv2", "pandas"}


def test_predict_needs_no_cache_and_no_training_library(model_path, sections, tmp_path):
    image = sections / "Grainstone/TS-2/field-1.jpg"
    arguments = ("predict", model_path, image, "-o", tmp_path / "out")
    done = run(*arguments, python=["-X", "importtime"], MICROFACIES_CACHE=str(tmp_path / "cache"))
    assert (done.returncode, "Grainstone" in done.stdout) == (0, True)
    assert "onnxruntime" in imported(done)
    assert not imported(done) & {"torch", "timm", "sklearn", "scipy", "pandas", "huggingface_hub"}


def test_a_piped_run_prints_the_score_and_no_bars(model_path, sections):
    done = run("evaluate", sections, "--folds", 3, "--nested")
    assert (done.returncode, done.stderr) == (0, "")
    assert "Score on 12 unseen specimens (36 images)" in done.stdout
    assert "mean ± deviation over 6 models" in done.stdout
    assert "\x1b" not in done.stdout


def test_exit_status_tells_some_failed_from_nothing_done(model_path, sections, tmp_path):
    data = shutil.copytree(sections / "Mudstone/TS-0", tmp_path / "data")
    (data / "[bold]bad.png").touch()
    some = run("predict", model_path, data, "-o", tmp_path / "out")
    assert (some.returncode, "[bold]bad.png is empty" in some.stderr) == (1, True)
    none = run("predict", model_path, data / "[bold]bad.png", "-o", tmp_path / "none")
    assert (none.returncode, none.stderr.startswith("Error: No specimen")) == (2, True)
    assert not (tmp_path / "none").exists()


def test_with_no_network_and_no_cache_the_message_says_what_to_supply(sections, tmp_path):
    empty = {name: str(tmp_path) for name in ("MICROFACIES_CACHE", "HF_HOME", "HF_HUB_CACHE")}
    done = run("train", sections, "-o", tmp_path / "m", HF_HUB_OFFLINE="1", **empty)
    assert done.returncode == 2
    assert "model.safetensors" in done.stderr
    assert "--backbone" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("command", ["demo", "inspect"])
def test_a_folder_in_use_is_left_alone(command, sections, tmp_path):
    (tmp_path / "run.json").write_text("mine")
    done = run(command, *([sections, "-o"] if command == "inspect" else []), tmp_path)
    assert (done.returncode, [file.name for file in tmp_path.iterdir()]) == (2, ["run.json"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "a", "--output", "b"], "--output is given 2 times"),
        (["--report", "--no-report"], "--report or --no-report is given 2 times"),
        (["--method", "mlp", "--method", "cnn", "--model", "m"], "leave out --method."),
        (
            ["--model", "m", "--backbone", "b", "--patience", "3"],
            "leave out --backbone, --patience",
        ),
        (["--model", "m", "--max-epochs", "2", "--device", "cpu"], "--max-epochs, --device"),
    ],
)
def test_a_flag_that_would_be_ignored_is_refused(flags, message):
    assert message in str(CliRunner().invoke(app, ["evaluate", "data", *flags]).exception)
