from functools import partial

import imagecodecs
import numpy as np
import pydicom
import pytest
from ct_formats import WRITERS, dicom_file, load, open_only, rock
from drawn_series import grains
from numpy.testing import assert_array_equal
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from microfacies.errors import UnreadableError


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
