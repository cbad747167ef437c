"""The traps of single formats."""

import gzip
import struct

import h5py
import netCDF4
import numpy as np
import pytest
import tifffile
from ct_formats import WRITERS, dicom_file, load, open_only, rock
from numpy.testing import assert_array_equal
from pydicom import Dataset

from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.readers.ct import parse_shape
from microfacies.readers.ct.hdf5 import Slabs


def edit(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    return path


def test_parse_shape():
    assert parse_shape("500x400x900") == parse_shape(" 500 × 400 × 900") == (500, 400, 900)
    for text in ("500x500", "5x0x9", "5x5x9.5", ""):
        with pytest.raises(MicrofaciesError, match=r"not a RAW shape.*500x500x900"):
            parse_shape(text)


@pytest.mark.parametrize("dtype", [">u2", ">uint16"])
def test_raw_by_hints_which_outrank_the_name(dtype, tmp_path):
    path = tmp_path / "plug_9x9x9_uint8.raw"
    path.write_bytes(b"header" + rock().astype(">u2").tobytes())
    assert_array_equal(load(path, raw_shape=(24, 20, 7), raw_dtype=dtype, raw_offset=6), rock())


@pytest.mark.parametrize(
    ("name", "hints", "message"),
    [
        ("plug.raw", {}, "6,720 bytes.*no shape or dtype.*--raw-shape.*raw_shape"),
        ("plug_24x20x7.raw", {}, "gives no dtype. Give --raw-dtype"),
        ("plug_24x20x6_uint16.raw", {}, "has 6,720 bytes, but 24x20x6 uint16 needs 5,760"),
        ("plug_24x20x8_uint16.raw", {}, "cut short.*needs 7,680"),
        ("plug_24x20x7.raw", {"raw_dtype": "sixteen"}, '"sixteen" is not a type'),
        ("plug_24x20x7.raw", {"raw_dtype": "u9"}, "not a type"),
        ("plug_24x20x7_u16.raw", {"raw_offset": -2}, "raw-offset.*0 or more"),
    ],
)
def test_raw_is_never_guessed(name, hints, message, tmp_path):
    rock().tofile(tmp_path / name)
    with pytest.raises(UnreadableError, match=message):
        load(tmp_path, **hints)


def test_geoslicer_bin_is_a_segmentation(tmp_path):
    (tmp_path / "B1_BIN_0004_0003_0002_01000nm.raw").write_bytes(bytes(24))
    volume = open_only(tmp_path)
    assert (volume.shape, volume.segmented, volume.voxel.um) == ((2, 3, 4), True, 1)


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


@pytest.mark.parametrize(
    ("per_unit", "unit", "um"),
    [
        *[(dpi, "INCH", None) for dpi in (1, 72, 96, 300)],
        (118.11, "CENTIMETER", None),
        (250, "NONE", None),
        (635, "INCH", 40),
    ],
)
def test_print_resolutions_are_no_voxel_size(per_unit, unit, um, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", rock()[0], resolution=(per_unit,) * 2, resolutionunit=unit)
    voxel = open_only(tmp_path).voxel
    assert (voxel and voxel.um) == um


def test_tiff_written_in_parts_with_a_thumbnail(tmp_path):
    with tifffile.TiffWriter(tmp_path / "plug.tif") as file:
        file.write(rock()[:5])
        file.write(rock()[5:])
        file.write(np.zeros((4, 4), np.uint8), subfiletype=1)
    assert_array_equal(load(tmp_path), rock())


def test_tiff_of_grey_saved_as_rgb(tmp_path):
    grey = rock().astype(np.uint8)
    tifffile.imwrite(tmp_path / "plug.tif", np.stack([grey] * 3, axis=-1))
    assert_array_equal(load(tmp_path), grey)


def test_tiff_with_mixed_pages(tmp_path):
    for pixels in (*rock()[:2], rock()[2, :9]):
        tifffile.imwrite(tmp_path / "plug.tif", pixels, append=True)
    with pytest.raises(UnreadableError, match=r"mixed slice sizes.*page 3 is 24x9"):
        load(tmp_path)


def test_hyperstack_is_refused(tmp_path):
    WRITERS["imagej"](rock((5, 2, 8, 8)), tmp_path, 30, axes="ZCYX")
    with pytest.raises(UnreadableError, match=r"hyperstack.*Export one channel"):
        load(tmp_path)


def test_anu_masks_the_outside_and_other_netcdf_does_not(tmp_path):
    volume = rock()
    volume[:, 0] = 65535
    masked = load(WRITERS["anu"](volume, tmp_path / "a", 30))
    assert_array_equal(masked, np.where(volume == 65535, np.nan, volume))
    assert_array_equal(load(WRITERS["geoslicer"](volume, tmp_path / "b", 30)), volume)


def test_netcdf_fill_value_is_masked(tmp_path):
    with netCDF4.Dataset(tmp_path / "plug.nc", "w") as file:
        file.createDimension("n", 2)
        file.createVariable("grey", "i2", ("n",) * 3, fill_value=-1)[0] = 5
    assert_array_equal(load(tmp_path)[:, 0, 0], [5, np.nan])


def test_a_missing_anu_block(tmp_path):
    (WRITERS["anu-blocks"](rock(), tmp_path, 30) / "block00000001.nc").unlink()
    with pytest.raises(UnreadableError, match="4 slices of an ANU volume of 7"):
        load(tmp_path)


def test_geoslicer_labels_are_a_segmentation(tmp_path):
    assert open_only(WRITERS["geoslicer"](rock(), tmp_path, 30), variable="pores").segmented


def test_slices_of_one_chunk_share_a_read_within_the_memory_limit():
    reads = []
    slabs = Slabs(lambda z: reads.append((z.start, z.stop)) or np.arange(99)[z], 10, 20 << 20)
    wanted = [1, 3, 5, 6, 9, 10, 2]
    assert [slabs.read(z) for z in wanted] == wanted
    assert reads == [(1, 6), (6, 10), (10, 15), (2, 7)]


def test_hdf5_with_several_volumes_asks(tmp_path):
    with h5py.File(tmp_path / "plug.h5", "w") as file:
        file["dry"], file["scans/wet"] = rock(seed=1), rock().astype(">u2")
    with pytest.raises(UnreadableError, match=r"several.*--variable.*dry, scans/wet"):
        load(tmp_path)
    with pytest.raises(UnreadableError, match=r'no 3D dataset "damp".*dry'):
        load(tmp_path, variable="damp")
    assert_array_equal(load(tmp_path, variable="/scans/wet"), rock(), strict=True)


@pytest.mark.parametrize(
    ("datasets", "message"),
    [
        ({"table": np.zeros((2, 2))}, "no 3D dataset"),
        ({"exchange/data": rock(), "exchange/theta": np.arange(7)}, "projections, not slices"),
    ],
)
def test_hdf5_without_slices(datasets, message, tmp_path):
    with h5py.File(tmp_path / "plug.h5", "w") as file:
        file.update(datasets)
    with pytest.raises(UnreadableError, match=message):
        load(tmp_path)


def test_dicom_order_rescale_gaps_and_scouts(tmp_path):
    # The normal is -y, so the order is that of falling y.
    for number, y in enumerate([1, 5, 0, 4, 2]):
        dicom_file(
            tmp_path / f"{number}.dcm",
            np.full((4, 4), 10, np.uint16),
            30,
            ImageOrientationPatient=[0, 0, 1, 1, 0, 0],
            ImagePositionPatient=[0, -y, 0],
            RescaleSlope=y + 1,
            RescaleIntercept=-1000,
        )
    dicom_file(tmp_path / "scout.dcm", rock()[0], 30, ImageType=["A", "B", "LOCALIZER"])
    assert_array_equal(load(tmp_path)[:, 0, 0], [-940, -950, -970, -980, -990])
    volume = open_only(tmp_path)
    assert volume.voxel.between_slices_um == 1000
    assert "scout.dcm" in volume.notes[0]
    assert volume.notes[1] == "Gaps in the slice positions after 3.dcm."


@pytest.mark.parametrize(
    ("rows", "elements", "message"),
    [
        (20, {"SeriesInstanceUID": "1.2.4"}, "2 DICOM series.*folder of its own"),
        (20, {"ImagePositionPatient": [0, 0, 0]}, "lie at one position"),
        (9, {"ImagePositionPatient": [0, 0, 1]}, "extra: mixed slice sizes"),
    ],
)
def test_dicom_with_a_stranger(rows, elements, message, tmp_path):
    dicom_file(WRITERS["dicom"](rock(), tmp_path, 30) / "extra", rock()[0, :rows], 30, **elements)
    with pytest.raises(UnreadableError, match=message):
        load(tmp_path)


def test_enhanced_dicom_keeps_its_measures_in_sequences(tmp_path):
    shared = Dataset()
    shared.PixelMeasuresSequence, shared.PixelValueTransformationSequence = [Dataset()], [Dataset()]
    shared.PixelMeasuresSequence[0].PixelSpacing = [0.04, 0.04]
    shared.PixelValueTransformationSequence[0].RescaleSlope = 2
    dicom_file(tmp_path / "a.dcm", rock(), 30, SharedFunctionalGroupsSequence=[shared])
    assert open_only(tmp_path).voxel.um == 40
    assert_array_equal(load(tmp_path), rock() * 2.0)


def test_big_endian_nifti_2_with_scaling_in_two_gzip_members(tmp_path):
    header = bytearray(544)
    struct.pack_into(
        ">i8shh8q", header, 0, 540, b"n+2\0\r\n\x1a\n", 512, 16, 4, 24, 20, 7, *[1] * 4
    )
    struct.pack_into(">8dq2d", header, 104, 1, 30, 30, 30, 0, 0, 0, 0, 544, 2, -5)
    struct.pack_into(">i", header, 500, 3)
    path = tmp_path / "plug.nii.gz"
    path.write_bytes(gzip.compress(header) + gzip.compress(rock().astype(">u2").tobytes()))
    assert open_only(path).voxel.um == 30
    assert_array_equal(load(path), rock() * 2.0 - 5)


def test_a_bad_gzip_checksum(tmp_path):
    path = WRITERS["nifti-gzip"](rock((7, 99, 99)), tmp_path, 30)
    edit(path, path.read_bytes()[-8:], bytes(8))
    with pytest.raises(UnreadableError, match=r"plug\.nii\.gz: damaged"):
        load(path)


def test_nrrd_voxels_at_the_end_of_the_file(tmp_path):
    header = edit(WRITERS["nhdr"](rock(), tmp_path, 30), b"encoding", b"byte skip: -1\nencoding")
    (tmp_path / "plug.raw").write_bytes(b"a preamble" + rock().tobytes())
    assert_array_equal(load(header), rock())


def test_compressed_data_longer_than_its_header_says(tmp_path):
    header = edit(WRITERS["mhd"](rock(), tmp_path, 30), b"plug.raw", b"plug.raw.gz")
    (tmp_path / "plug.raw.gz").write_bytes(gzip.compress(rock().tobytes()))
    assert_array_equal(load(header), rock())
    with pytest.raises(UnreadableError, match="holds more than 24x19x7 uint16"):
        load(edit(header, b"24 20 7", b"24 19 7"))


def test_anu_projections(tmp_path):
    with netCDF4.Dataset(WRITERS["anu"](rock(), tmp_path, 30), "a") as file:
        file.renameVariable("tomo", "proju16")
    with pytest.raises(UnreadableError, match="projections, not slices"):
        load(tmp_path)


@pytest.mark.parametrize(("value", "message"), [(None, "pickled objects"), (1j, "not grey levels")])
def test_npy_holds_plain_numbers(value, message, tmp_path):
    np.save(tmp_path / "plug.npy", np.full((2, 2, 2), value))
    with pytest.raises(UnreadableError, match=message):
        load(tmp_path)
