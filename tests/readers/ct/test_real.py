"""Files from real scanners and tools, in the folder that MICROFACIES_DATA names."""

import os
from pathlib import Path

import numpy as np
import pytest
import SimpleITK
import tifffile
from ct_formats import load, open_only
from numpy.testing import assert_array_equal

from microfacies.errors import UnreadableError
from microfacies.readers.ct.detection import detect_ct
from microfacies.readers.ct.find import find_scans
from microfacies.readers.ct.slices import identify_log, read_log

DATA = Path(os.environ.get("MICROFACIES_DATA", ""))
pytestmark = pytest.mark.skipif(not DATA.name, reason="MICROFACIES_DATA is not set")

BALL = "formats/nrrd-nifti/BallBinary30x30x30"
READ = {
    "formats/metaimage/CT_3D_lung_fixed_mask.mha": ((129, 157, 115), "uint8", None),
    "formats/netcdf-anu/tomoHiRes_SS_nc": ((100, 200, 300), "uint16", 33.74304),
    "formats/netcdf-anu/tomoLoRes_SS.nc": ((10, 20, 30), "uint16", 33.74304),
    **{
        BALL + ending: ((30, 30, 30), "int16", None)
        for ending in (".nhdr", ".nii.gz", ".nrrd", "_bz2.nrrd", "_gz.nrrd")
    },
    "formats/tiff/imagej-stack-tagged-as-channels.tif": ((5, 225, 225), "uint8", None),
    "formats/tiff/multipage-float32/tomogram1.tif": ((64, 64, 64), "float32", None),
    "formats/tiff/ome/z-series.ome.tif": ((5, 167, 439), "int8", None),
    "ct/fractured-plug": ((120, 256, 256), "uint8", None),
    "ct/limestone-round-field": ((1, 1008, 980), "uint16", None),
    "ct/porous-plug": ((1, 925, 931), "uint16", 40),
    "ct/sandstone-sleeved": ((3, 1024, 996), "uint8", 2.231451),
    "ct/slabbed-core-dicom": ((6, 512, 512), "int16", 430),
}
REFUSED = {
    "formats/amira/testscalar.am": "not read. Export",
    "formats/bruker/logs": "Tooth001_rec.log without its slices",
    "formats/bruker/skyscan_1272/DRP_P21_3": "DRP_P21_3_rec.log without its slices",
    "formats/ge-waygate/FEG230530_409-run-files/FEG230530_409.pcr": "Put FEG230530_409.vol",
    "formats/metaimage/Image.mhd": "Put Image.raw.gz",
    "formats/nikon/axitom": "settings.xtekct without its slices or volume",
    "formats/raw/berea_pore.raw": "--raw-shape",
    "formats/zeiss/txrm_test_chip_tomo.txrm": "projections, not slices",
    "ct/deeprock-crops": "holds 2 series",
}


def test_every_file_is_accounted_for():
    paths = set()
    for folder in (DATA / "formats", DATA / "ct"):
        found = find_scans(folder)
        paths |= {scan.path.relative_to(DATA).as_posix() for scan in found.scans}
        seen = {file for scan in found.scans for file in scan.files} | set(dict(found.skipped))
        assert seen == {file for file in folder.rglob("*") if file.is_file()}
    assert paths == {*READ, *REFUSED}


@pytest.mark.parametrize("name", READ)
def test_reads(name):
    volume, pixels = open_only(DATA / name), load(DATA / name)
    volume.close()
    assert (volume.shape, volume.dtype.name, volume.voxel and volume.voxel.um) == READ[name]
    if name.startswith(BALL):
        assert_array_equal(pixels.ravel(), np.fromfile(DATA / f"{BALL}.raw", "<i2"))
    elif name.endswith(".tif"):
        assert_array_equal(pixels, tifffile.imread(DATA / name))
    elif name.endswith((".mha", "dicom")):
        series = SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames
        source = str(DATA / name) if name.endswith(".mha") else series(str(DATA / name))
        assert_array_equal(pixels, SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(source)))
    assert np.nanmax(pixels) > np.nanmin(pixels)


@pytest.mark.parametrize("name", REFUSED)
def test_gets_the_right_message(name):
    with pytest.raises(UnreadableError, match=REFUSED[name]):
        load(DATA / name)


def test_raw_with_hints():
    pores = load(DATA / "formats/raw/berea_pore.raw", raw_shape=(110,) * 3, raw_dtype="uint8")
    assert len(np.unique(pores)) == 2


def test_single_crops_are_grey():
    for file in (DATA / "ct/deeprock-crops").iterdir():
        assert load(file).ndim == 3


def test_bruker_logs():
    plug = DATA / "formats/bruker/skyscan_1272/DRP_P21_3"
    assert identify_log(plug / "DRP_P21_3.log") == "acquisition"
    spacing, notes = read_log(plug / "DRP_P21_3_Rec/DRP_P21_3_rec.log", (1428, 944, 944))
    assert (spacing.judge()[0].um, notes) == (19.79772, [])


def test_a_real_pcr_with_a_sparse_volume(tmp_path):
    (header,) = DATA.glob("formats/ge-waygate/*/*.pcr")
    (tmp_path / header.name).write_bytes(header.read_bytes())
    with (tmp_path / header.name).with_suffix(".vol").open("wb") as file:
        file.truncate(456 * 531 * 1951 * 2)
    volume = open_only(tmp_path)
    assert (volume.shape, volume.voxel.um) == ((1951, 531, 456), 10.29065)
    assert volume.read(1950).shape == (531, 456)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *[(name, None) for name in ("sycamore", "gulf", "arab-d", "dunham-four")],
        ("ct/fractured-plug", "likely"),
        ("ct/slabbed-core-dicom", "certain"),
        ("formats/bruker", "certain"),
    ],
)
def test_evidence(name, expected):
    assert detect_ct(DATA / name) == expected
