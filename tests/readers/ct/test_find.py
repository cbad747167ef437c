"""From a folder tree to its scans, and whether the tree is CT at all."""

import numpy as np
import pytest
import tifffile
from ct_formats import WRITERS, load, open_only, rock
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

from microfacies.errors import UnreadableError
from microfacies.readers.ct.detection import detect_ct
from microfacies.readers.ct.find import find_scans
from microfacies.readers.ct.formats import open_scan
from microfacies.readers.ct.slices import split_series

GREY = np.full((6, 8), 9, np.uint8)


def images(folder, *names, pixels=GREY):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        Image.fromarray(pixels).save(folder / name)
    return folder


def numbered(pattern, count=4):
    return [pattern.format(number) for number in range(count)]


def names(folder):
    return [scan.path.relative_to(folder).as_posix() for scan in find_scans(folder).scans]


def test_a_tree_of_plugs_in_natural_order(tmp_path):
    grain = images(tmp_path / "grain", "overview.jpg")
    for name in ("P10", "P2"):
        images(grain / name, *numbered("{}.png"))
    WRITERS["mhd"](rock(), grain, 30)
    for name in ("S1.tif", "S2.tif"):
        tifffile.imwrite(grain / name, rock())
    (grain / "P3.am").touch()
    (grain / "loop").symlink_to(tmp_path)
    expected = ["P2", "P3.am", "P10", "plug.mhd", "S1.tif", "S2.tif"]
    assert names(tmp_path) == [f"grain/{name}" for name in expected]
    assert [file.name for file, _ in find_scans(tmp_path).skipped] == ["loop", "overview.jpg"]


def test_what_lies_among_slices_is_skipped_with_a_reason(tmp_path):
    images(tmp_path, "s8.png", "s9.png", "s10.png", "s13.png", "s_spr.bmp", "photo.jpg")
    for name in ("._s8.png", "Thumbs.db", "notes.log"):
        (tmp_path / name).write_text("?")
    found = find_scans(tmp_path)
    assert [file.stem for file in found.scans[0].files] == ["s8", "s9", "s10", "s13"]
    assert {file.name: reason for file, reason in found.skipped} == {
        "._s8.png": "a hidden or system file",
        "Thumbs.db": "a hidden or system file",
        "notes.log": "not a slice or a volume",
        "s_spr.bmp": "a preview",
        "photo.jpg": "not numbered like the slices (s8.png)",
    }
    assert open_only(tmp_path).notes == ("Gaps in the slice numbers after s10.png.",)


@settings(derandomize=True, deadline=None, database=None)
@given(
    numbers=st.lists(st.integers(0, 9999), min_size=2, max_size=12, unique=True),
    pattern=st.sampled_from(["{}.png", "P7_{:04}.tif", "P7_{}_30um.tif", "s{0}_z{0}.5mm.tif"]),
)
def test_slices_are_ordered_by_number(numbers, pattern, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    files = [folder / pattern.format(number) for number in numbers]
    assert split_series(files) == [[folder / pattern.format(n) for n in sorted(numbers)]]


def test_few_slices_are_still_a_scan(tmp_path):
    images(tmp_path, "top.png", "base.png", pixels=np.dstack([GREY] * 3))
    assert_array_equal(load(tmp_path), [GREY, GREY])
    assert_array_equal(load(tmp_path / "top.png"), [GREY])


@pytest.mark.parametrize("other", ["P2_{}.png", "wet_{}.png", "P1_{}.bmp"])
def test_two_series_fail_their_folder_only(other, tmp_path):
    images(tmp_path / "a", *numbered("P1_{}.png"), *numbered(other, 3))
    images(tmp_path / "b", *numbered("P1_{}.png"))
    bad, good = find_scans(tmp_path).scans
    with pytest.raises(UnreadableError, match=r"a: holds 2 series.*folder of its own"):
        open_scan(bad)
    assert open_scan(good).shape == (4, 6, 8)


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        (GREY[:4], "mixed slice sizes.*8x4 uint8.*8x6 uint8"),
        (GREY.astype(np.uint16), "mixed slice sizes or types.*uint16"),
        (np.dstack([GREY, GREY * 9, GREY]), "is in colour"),
    ],
)
def test_a_slice_unlike_the_rest(pixels, message, tmp_path):
    images(images(tmp_path, *numbered("{}.png")), "2.png", pixels=pixels)
    with pytest.raises(UnreadableError, match=f"2.png: {message}"):
        load(tmp_path)


def test_bruker_log_in_the_parent_folder(tmp_path):
    plug = WRITERS["bruker"](rock(), tmp_path, 1.0)
    log = (plug / "plug_Rec" / "plug_rec.log").rename(plug / "plug_rec.log")
    for path in (plug, plug / "plug_Rec"):
        (scan,) = find_scans(path).scans
        assert (scan.path, scan.files[-1], open_scan(scan).voxel.um) == (path, log, 1)


def test_bruker_slices_among_their_projections(tmp_path):
    plug = WRITERS["bruker"](rock(), tmp_path, 30)
    for file in list((plug / "plug_Rec").iterdir()):
        file.rename(plug / file.name)
    assert_array_equal(load(plug), rock())


def test_rec_folders_in_a_class_folder_keep_their_names_and_logs(tmp_path):
    images(tmp_path / "grain" / "P1_Rec", *numbered("P1_rec{}.bmp"))
    assert names(tmp_path) == ["grain/P1_Rec"]
    images(tmp_path / "grain" / "P2_Rec", *numbered("P2_rec{}.bmp"))
    (tmp_path / "grain" / "P2_rec.log").write_text("[Reconstruction]\nPixel Size (um)=30")
    one, two = map(open_scan, find_scans(tmp_path).scans)
    assert (one.voxel, two.voxel.um) == (None, 30)


@pytest.mark.parametrize("witness", ["P1.log", "P1.pca", "P1.xtekct"])
def test_projections_in_place_of_slices(witness, tmp_path):
    images(tmp_path, *numbered("P1_{:04}.tif"))
    (tmp_path / witness).write_text("[Acquisition]\nImage Pixel Size (um)=9")
    with pytest.raises(UnreadableError, match=f"4 projections, not slices.*{witness}.*Reconstruct"):
        load(tmp_path)
    WRITERS["pcr"](rock(), tmp_path, 30)
    assert_array_equal(load(tmp_path), rock())


def test_two_headers_and_their_data_are_one_scan(tmp_path):
    WRITERS["vgi"](rock(), tmp_path, 30)
    (tmp_path / "voxels.vol").unlink()
    header = WRITERS["pcr"](rock(), tmp_path, 30)
    assert names(tmp_path) == ["plug.pcr"]
    assert find_scans(tmp_path / "plug.vol").scans == find_scans(header).scans
    header.write_text("damaged")
    assert names(tmp_path) == ["plug.vgi"]


@pytest.mark.parametrize("name", ["pcr", "vgi", "nhdr", "mhd"])
def test_a_header_without_its_volume(name, tmp_path):
    data = find_scans(WRITERS[name](rock(), tmp_path, 30)).scans[0].files[1]
    data.unlink()
    with pytest.raises(UnreadableError, match=f"without its volume. Put {data.name} beside"):
        load(tmp_path)


@pytest.mark.parametrize("name", ["P1.am", "P1.txm", "P1.txrm"])
def test_unread_formats_say_what_to_export(name, tmp_path):
    (tmp_path / name).touch()
    with pytest.raises(UnreadableError, match=f"{name}: .*Export the slices as 16-bit TIFF"):
        load(tmp_path)


def test_zeiss_projections_give_way_to_their_export(tmp_path):
    images(tmp_path / "P1_recon", *numbered("{}.tif"))
    for name in ("P1.txrm", "P10.txrm"):
        (tmp_path / name).touch()
    assert names(tmp_path) == ["P1_recon", "P10.txrm"]


def test_a_missing_path_and_an_empty_folder(tmp_path):
    assert names(tmp_path) == []
    with pytest.raises(UnreadableError, match="P9: no such file or folder"):
        load(tmp_path / "P9")


@pytest.mark.parametrize(
    ("count", "along", "tint", "expected"),
    [(20, 2, 1, "likely"), (19, 2, 1, None), (20, 0, 1, None), (20, 2, 0.5, None)],
)
def test_only_a_long_grey_series_of_like_neighbours_is_likely(
    count, along, tint, expected, tmp_path
):
    texture = gaussian_filter(np.random.default_rng(0).normal(size=(count, 96, 96)), (along, 2, 2))
    shading = np.linspace(60, 180, 96)
    for number, field in enumerate(shading + 12 * texture / texture.std()):
        pixels = np.dstack([field, field, field * tint]).astype(np.uint8)
        images(tmp_path / "grain" / "P1", f"{number}.png", pixels=pixels)
    assert detect_ct(tmp_path) == expected


def test_tiff_photomicrographs_with_thumbnails_and_stray_files_are_not_ct(tmp_path):
    for number in range(3):
        for pixels in (rock()[0], rock()[0, :5, :6]):
            tifffile.imwrite(tmp_path / f"{number}.tif", pixels, append=True)
    for name in ("camera.log", "notes.txt", "labels.xlsx", "LICENSE"):
        (tmp_path / name).write_text("[Camera]\nPixel Size (um)=3")
    assert detect_ct(tmp_path) is None
