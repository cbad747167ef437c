"""A damaged file is read or refused. It causes no other error, hang, huge allocation or noise."""

import logging
import tracemalloc

import pytest
from damage import SAMPLES, trials

from microfacies.errors import UnreadableError
from microfacies.readers.errors import explain_errors
from microfacies.readers.images import read_picture

#: Seeds that a longer run found to hang, to fill memory or to print.
ONCE_FAILED = {
    "imagej": [37],
    "imagej-one-header": [85, 103],
    "dicom": [6, 47],
    "dicom-frames": [15],
    "netcdf-xyz": [1438],
    "npy": [36],
    "npy-fortran": [301],
    "field": [7, 56],
    "field-16-bit": [112],
    "field-lzw": [72],
    "heic": [16],
    "tiff-volumetric": [80],
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused(name, tmp_path, capfd, monkeypatch):
    # Under pytest the root logger has handlers, which would hide what a user's terminal shows.
    monkeypatch.setattr(logging.root, "handlers", [])
    refused = 0
    for seed, is_read in trials(name, tmp_path, [*range(16), *ONCE_FAILED.get(name, ())]):
        tracemalloc.start()
        try:
            refused += not is_read()
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert peak < 200e6, seed
        assert capfd.readouterr().err == "", seed
    assert refused or name == "bruker", "the damage reaches nothing"


def test_damaged_pixels_are_refused_in_silence(tmp_path, capfd):
    path, _ = SAMPLES["field-lzw"](tmp_path)
    content = path.read_bytes()
    path.write_bytes(content[:1000] + b"\xff" * 2000 + content[3000:])
    with pytest.raises(UnreadableError, match=r"image\.tif: damaged or cut short"):
        read_picture(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("fault", ["raise ValueError('dtype size changed')", "import lost_part"])
def test_a_broken_library_is_not_blamed_on_the_file(fault, tmp_path, monkeypatch):
    (tmp_path / "brokenlib.py").write_text(fault)
    monkeypatch.syspath_prepend(tmp_path)
    message = r"library brokenlib, which fails to load .*--force-reinstall brokenlib$"
    with pytest.raises(UnreadableError, match=message), explain_errors(tmp_path / "a.tif"):
        import brokenlib  # noqa: F401
