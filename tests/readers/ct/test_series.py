"""Series that are not what they seem: twice saved, uneven, interleaved, or projections."""

import json
from functools import partial

import h5py
import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from ct_formats import WRITERS, dicom_file, load, open_only, rock
from numpy.testing import assert_array_equal
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from scipy.ndimage import gaussian_filter, rotate

from microfacies.catalog.build import Layout, build_catalog
from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.readers.ct.find import find_scans
from microfacies.readers.ct.projections import shows_projections
from microfacies.readers.ct.volume import Volume
from microfacies.synthetic.plugs import plug
from microfacies.views.build import views_of
from microfacies.views.view import Recipe


def grains(count=8, seed=0):
    """All rock, and each slice is like the next."""
    grey = gaussian_filter(np.random.default_rng(seed).normal(size=(count, 48, 48)), 1.5)
    return (30_000 + 5_000 * grey / grey.std()).astype(np.uint16)


def save(folder, pattern, volume):
    folder.mkdir(parents=True, exist_ok=True)
    for z, pixels in enumerate(volume):
        path = folder / pattern.format(z)
        if path.suffix == ".dcm":
            dicom_file(path, pixels, 30, ImagePositionPatient=[0, 0, z])
        else:
            Image.fromarray(pixels if path.suffix == ".tif" else (pixels >> 8).astype("u1")).save(
                path
            )


def views(path, **recipe):
    (scan,) = find_scans(path).scans
    return list(views_of(Source("plug", scan), Recipe("ct", **recipe)))


@pytest.mark.parametrize(
    ("folder", "pattern"),
    [
        ("P1", "s{}.dcm"),
        ("P1", "s{}.bmp"),
        ("P1", "IM{}.dcm"),
        ("P1/DICOM", "{}.dcm"),
        ("P1_8bit", "{}.png"),
    ],
)
def test_one_reconstruction_in_two_formats_is_one_scan(folder, pattern, tmp_path):
    save(tmp_path / "P1", "s{}.tif", grains())
    save(tmp_path / folder, pattern, grains()[::-1] if "IM" in pattern else grains())
    found = find_scans(tmp_path)
    assert (len(found.scans), len(found.skipped), found.strays) == (1, 8, [])
    assert_array_equal(np.sort(load(tmp_path), axis=0), np.sort(grains(), axis=0))


def test_other_rock_under_the_same_name_is_no_twin(tmp_path):
    save(tmp_path / "P1", "s{}.tif", grains())
    np.save(tmp_path / "P1.npy", grains(seed=1))
    assert len(find_scans(tmp_path).scans) == 2
    save(tmp_path / "P1", "IM{}.dcm", grains(seed=1))
    with pytest.raises(UnreadableError, match=r"holds 2 series.*IM0\.dcm"):
        load(tmp_path / "P1")


def test_a_sheet_may_name_either_format(tmp_path):
    for folder, pattern in (("TIFF", "{}.tif"), ("PNG", "{}.png")):
        save(tmp_path / "data/P1" / folder, pattern, grains())
    (tmp_path / "plugs.csv").write_text("path,label\nP1/PNG,a")
    catalog = build_catalog(tmp_path / "data", tmp_path / "plugs.csv", Layout("ct"), True)
    assert catalog.specimens[0].sources[0].files[0].name == "0.png"
    assert catalog.skipped == (("P1/TIFF", "not in plugs.csv"),)


@pytest.mark.parametrize("as_frames", [False, True])
def test_uneven_slices_are_chosen_by_position(as_frames, tmp_path):
    places = [*range(24), *range(24, 97, 8)]
    volume = grains(97)[places]
    if as_frames:
        groups = [pydicom.Dataset() for _ in places]
        for group, z in zip(groups, places, strict=True):
            group.PlanePositionSequence = [pydicom.Dataset()]
            group.PlanePositionSequence[0].ImagePositionPatient = [0, 0, -z]
        dicom_file(tmp_path / "a.dcm", volume, 30, PerFrameFunctionalGroupsSequence=groups)
    for z, pixels in zip(places, () if as_frames else volume, strict=False):
        dicom_file(tmp_path / f"{z}.dcm", pixels, 30, ImagePositionPatient=[0, 0, z])
    for slices, expected in ((100, range(0, 97, 8)), (3, (0, 48, 96)), (1, (48,))):
        assert [places[view.index] for view in views(tmp_path, slices=slices)] == list(expected)
    with pytest.raises(UnreadableError, match="1 to 8 mm apart, so sections along y"):
        views(tmp_path, axis="y")


def test_one_hole_in_a_series_does_not_thin_the_rest(tmp_path):
    for z, pixels in zip([*range(10), *range(40, 50)], grains(20), strict=True):
        dicom_file(tmp_path / f"{z}.dcm", pixels, 30, ImagePositionPatient=[0, 0, z])
    assert len(views(tmp_path)) == 20


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("shift", [0.4, 0.5, 8])
def test_acquisitions_are_one_scan_only_end_to_end(shift, numbered, tmp_path):
    for number in (0, 1):
        for z, pixels in enumerate(grains(seed=number)):
            tags = {"ImagePositionPatient": [0, 0, z + number * shift]}
            tags |= {"AcquisitionNumber": number} if numbered else {}
            dicom_file(tmp_path / f"{number}-{z}.dcm", pixels, 30, **tags)
    if shift == 8:
        assert len(load(tmp_path)) == 16
    else:
        with pytest.raises(UnreadableError, match=r"holds 2 .*series.*folder of its own"):
            load(tmp_path)


@pytest.mark.parametrize(("signed", "bits"), [(False, 16), (True, 16), (True, 12)])
@pytest.mark.parametrize("syntax", [uid.JPEGLosslessSV1, uid.JPEGLossless, uid.JPEGLSLossless])
def test_losslessly_compressed_dicom(syntax, signed, bits, tmp_path):
    volume = rock().view("i2" if signed else "u2") >> (16 - bits)
    encode = partial(imagecodecs.jpeg8_encode, lossless=True, bitspersample=bits)
    encode = imagecodecs.jpegls_encode if syntax == uid.JPEGLSLossless else encode
    stored = (
        volume.view("u2") if syntax == uid.JPEGLSLossless else volume.view("u2") & (2**bits - 1)
    )
    frames = [bytes(encode(pixels)) for pixels in stored]
    dataset = pydicom.dcmread(path := dicom_file(tmp_path / "a.dcm", volume, 30, BitsStored=bits))
    dataset.file_meta.TransferSyntaxUID, dataset.PixelData = syntax, encapsulate(frames)
    dataset.save_as(path)
    assert_array_equal(load(path), volume, strict=True)
    dataset.PixelData = encapsulate([frame[:400] for frame in frames])
    dataset.save_as(path)
    with pytest.raises(UnreadableError, match="cannot be decoded"):
        load(path)


@pytest.mark.parametrize(
    "name", ["P1/proj_{}.tif", "P1/a_Projection{}.tif", "P1/projections/{}.tif"]
)
def test_projections_are_known_by_their_names(name, tmp_path):
    folder, _, pattern = name.rpartition("/")
    save(tmp_path / folder, pattern, grains())
    save(tmp_path / folder, "flat{}.tif", grains(2))
    with pytest.raises(UnreadableError, match="10 projections, not slices, going by their names"):
        load(tmp_path)
    save(tmp_path / "P1/recon", "{}.tif", grains(seed=1))
    assert_array_equal(load(tmp_path), grains(seed=1))


@pytest.mark.parametrize("name", ["Proj7_{}.tif", "project_{}.tif", "proj_rec{}.tif"])
def test_slices_of_a_project_are_slices(name, tmp_path):
    save(tmp_path / "proj", name, grains())
    assert_array_equal(load(tmp_path), grains())


@pytest.fixture(scope="module")
def scanned():
    return plug("Grainstone", 0, (48, 64, 64)).volume


@pytest.mark.parametrize("turn", [180, 360])
def test_projections_are_known_by_their_pixels(turn, scanned, tmp_path):
    angles = np.arange(16) * turn / 16
    rays = np.array([rotate(scanned, a, (1, 2), False, order=1).sum(axis=1) for a in angles])
    counts = np.random.default_rng(0).poisson(5000 * np.exp(-2.0 * rays / rays.max()))
    assert shows_projections(Volume.of(rays))
    assert shows_projections(Volume.of(counts.mT))
    tifffile.imwrite(tmp_path / "P1.tif", counts.astype(np.uint16), photometric="minisblack")
    with pytest.raises(UnreadableError, match=r"projections, not slices\. Reconstruct"):
        views(tmp_path)


def test_slices_are_not_taken_for_projections(scanned):
    rows, columns = np.mgrid[-32:32, -80:80]
    cupped = (rows**2 + columns**2) / 1600 + np.random.default_rng(0).normal(size=(8, 64, 160))
    for volume in (scanned, scanned.transpose(1, 0, 2), scanned.T, cupped + 100):
        assert not shows_projections(Volume.of(volume))
        assert not shows_projections(Volume.of(volume.max() - volume))


@pytest.mark.parametrize(
    ("axes", "tagged"), [("zyxc", False), ("tzyxc", False), ("czyx", False), ("txyzc", True)]
)
def test_hdf5_with_axes_of_one(axes, tagged, tmp_path):
    stored = rock()[None, ..., None].transpose(
        ["tzyxc".index(a) for a in dict.fromkeys(axes + "tc")]
    )
    with h5py.File(tmp_path / "plug.h5", "w") as file:
        file["exported_data"] = stored.reshape(stored.shape[: len(axes)])
        if tagged:
            tags = {"axes": [{"key": axis} for axis in axes]}
            file["exported_data"].attrs["axistags"] = json.dumps(tags)
        file["probabilities"] = np.zeros((7, 20, 24, 2))
    assert_array_equal(load(tmp_path), rock())


def test_nrrd_pairs_are_not_fields(tmp_path):
    path = WRITERS["nrrd-bzip2"](rock(), tmp_path, 30)
    pairs = b"\ntype:=core plug\nsizes:=a: b\nSegment0_ID:=pore\n\n"
    path.write_bytes(path.read_bytes().replace(b"\n\n", pairs, 1))
    assert_array_equal(load(path), rock())
    assert open_only(path).segmented


@pytest.mark.parametrize("name", ["anu", "geoslicer"])
def test_netcdf_under_an_accented_path_is_not_opened_by_name(name, tmp_path, monkeypatch):
    import netCDF4

    WRITERS[name](rock((7, 40, 48)), tmp_path / "plain", 30)
    folder, dataset = (tmp_path / "plain").rename(tmp_path / "lâmina 岩"), netCDF4.Dataset

    def as_on_windows(path, **options):
        return dataset(str(path).encode().decode("latin-1"), **options)

    monkeypatch.setattr(netCDF4, "Dataset", as_on_windows)
    assert_array_equal(load(folder), rock((7, 40, 48)))
