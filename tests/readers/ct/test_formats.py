"""What holds for every format."""

import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from ct_formats import WITHOUT_VOXEL_SIZE, WRITERS, edit, load, open_only, rock
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from microfacies.errors import UnreadableError
from microfacies.readers.ct.detection import detect_ct
from microfacies.readers.ct.find import find_scans
from microfacies.readers.ct.formats import open_scan

every_format = pytest.mark.parametrize("name", WRITERS)

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def largest_file(path):
    return max(find_scans(path).scans[0].files, key=lambda file: file.stat().st_size)


@every_format
def test_round_trip(name, tmp_path):
    folder = tmp_path / "poço 7"
    path = WRITERS[name](rock(), folder, 27.5)
    before = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}
    found = find_scans(tmp_path)
    (scan,) = found.scans
    assert scan.path == path
    assert find_scans(path).scans == [scan] == [pickle.loads(pickle.dumps(scan))]
    accounted = [*scan.files, *(file for file, _ in found.skipped)]
    assert sorted(accounted) == sorted(file for file in before if file.is_file())

    volume = open_scan(scan)
    assert (volume.shape, volume.dtype) == ((7, 20, 24), np.uint16)
    assert (volume.notes, volume.segmented) == ((), False) or name in WITHOUT_VOXEL_SIZE
    assert (volume.voxel and volume.voxel.um) == (None if name in WITHOUT_VOXEL_SIZE else 27.5)
    for z in (0, 3, 3, 6, 1, 2, 4, 5):
        pixels = volume.read(z)
        assert pixels.dtype == (np.float32 if name.startswith("anu") else np.uint16)
        assert_array_equal(pixels, rock()[z])
        pixels[:] = 0  # The caller owns what it is given.
    with pytest.raises(IndexError, match="no slice 7"):
        volume.read(7)
    volume.close()
    assert before == {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}
    assert detect_ct(tmp_path) == (None if name.endswith("-slices") else "certain")


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize(
    "name", ["tiff-slices", "tiff", "imagej", "hdf5", "nrrd", "mha", "nifti-gzip", "npy"]
)
def test_other_types(name, dtype, tmp_path):
    volume = rock().astype(dtype)
    assert_array_equal(load(WRITERS[name](volume, tmp_path, 30)), volume, strict=True)


@every_format
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_truncated_file_is_named(name, kept, tmp_path, capfd):
    file = largest_file(WRITERS[name](rock(), tmp_path, 30))
    if name == "dicom" and not kept:
        file = file.rename(file.with_suffix(".dcm"))  # An empty file has only its name to show.
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(UnreadableError, match=rf"{file.name}.*(again|Copy)"):
        load(tmp_path)
    assert capfd.readouterr().err == ""


@settings(seeded, max_examples=250)
@given(
    name=st.sampled_from(sorted(WRITERS)),
    edits=st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), min_size=1, max_size=4),
)
def test_damaged_headers_raise_only_unreadable(name, edits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("damaged")
    file = find_scans(WRITERS[name](rock((3, 6, 8)), folder, 30)).scans[0].files[0]
    data = bytearray(file.read_bytes())
    for place, value in edits:
        data[place % len(data)] = value
    file.write_bytes(data)
    detect_ct(folder)
    for scan in find_scans(folder).scans:
        with suppress(UnreadableError):
            volume = open_scan(scan)
            assert volume.read(volume.shape[0] - 1).shape == volume.shape[1:]
            volume.close()


@seeded
@given(name=st.sampled_from(sorted(WRITERS)), shape=st.tuples(*[st.integers(2, 6)] * 3))
def test_any_shape_keeps_its_orientation(name, shape, tmp_path_factory):
    volume = rock(shape)
    assert_array_equal(load(WRITERS[name](volume, tmp_path_factory.mktemp("any"), 30)), volume)


@pytest.mark.parametrize("name", ["raw", "tiff", "imagej", "nifti-gzip", "mha-compressed", "anu"])
def test_reading_holds_a_slice_not_the_volume(name, tmp_path):
    big = np.broadcast_to(np.arange(256, dtype=np.uint16), (200, 256, 256)).copy()
    path = WRITERS[name](big, tmp_path, 30)
    tracemalloc.start()
    volume = open_only(path)
    assert all(volume.read(z)[0, 9] == 9 for z in (0, 100, 199))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    volume.close()
    assert peak < big.nbytes / 4


def test_volumes_are_read_in_parallel_threads(tmp_path):
    names = ["anu", "anu-blocks", "geoslicer", "hdf5", "tiff", "dicom"]
    paths = [WRITERS[name](rock(), tmp_path / name, 30) for name in names]
    with ThreadPoolExecutor(6) as pool:
        for volume in pool.map(load, paths * 8):
            assert_array_equal(volume, rock())


def test_importing_loads_no_heavy_library():
    heavy = "{'pydicom', 'netCDF4', 'h5py', 'SimpleITK', 'tifffile', 'torch', 'pandas'}"
    code = f"import sys, microfacies.readers.ct; print(*({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("pcr", b"Format=5", b"Format=7", "Format=7 is not known"),
        ("pcr", b"Volume_SizeY", b"Y", "plug.pcr: damaged.*volume_sizey"),
        ("pcr", b"[VolumeData]", b"", "plug.pcr: damaged.*volumedata"),
        ("vgi", b"{volumeprimitive1}", b"[file2]", "Export a single .vol"),
        ("nrrd", b"encoding: raw", b"encoding: ascii", "ascii encoding are not read"),
        ("nrrd", b"kinds: domain", b"kinds: RGB-color", "several values per voxel"),
        ("nrrd", b"sizes: 24 20 7", b"sizes: 24 10 7 2", "not one grey volume"),
        ("nhdr", b"plug.raw", b"LIST", "one data file per slice"),
        ("mhd", b"24 20 7", b"24 20 6", "wrong byte count"),
        ("mha", b"BinaryData = True", b"BinaryData = False", "as binary"),
    ],
)
def test_bad_headers(name, old, new, message, tmp_path):
    edit(WRITERS[name](rock(), tmp_path, 30), old, new)
    with pytest.raises(UnreadableError, match=message):
        load(tmp_path)


@pytest.mark.parametrize(
    ("name", "old", "new", "um", "note"),
    [
        ("pcr", b"0.03", b"0,03", 30, ""),
        ("vgi", b"0.03 0.03 0.03", b"1 1 1", None, ""),
        ("vgi", b"unit = mm", b"", None, "0.03 with no unit"),
        ("vgi", b"0.03 0.03", b"0.03 0.06", None, "not square"),
        ("nrrd", b"space units", b"#", None, "with no unit"),
    ],
)
def test_only_measurements_give_a_voxel_size(name, old, new, um, note, tmp_path):
    volume = open_only(edit(WRITERS[name](rock(), tmp_path, 30), old, new))
    assert (volume.voxel and volume.voxel.um) == um
    assert note in "".join(volume.notes)
