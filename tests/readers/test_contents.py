"""One picture reads alike in every form, and a file of several gives each of them."""

from itertools import count

import cv2
import numpy as np
import pytest
import tifffile
from ct_formats import load
from drawn_overlays import ScaleBar
from hypothesis import given, settings
from hypothesis import strategies as st
from picture_formats import CONTAINERS, deepen, forms
from PIL import Image
from pylibCZIrw import czi
from stored_rock import STORED

import microfacies
from microfacies.catalog.specimen import Source, Specimen
from microfacies.embedding.extract import Step, extract
from microfacies.errors import UnreadableError
from microfacies.readers.ct.detection import detect_ct
from microfacies.runtime.resources import open_runtime
from microfacies.synthetic.sections import draw_section
from microfacies.views.fields.scale_bar import read_bar
from microfacies.views.reading import read_thumbnail, read_view, read_views
from microfacies.views.view import Recipe

RECIPE = Recipe("thin-section", masks_overlays=False)
FIELDS = np.stack(draw_section("Packstone", 1, fields=4, size=(160, 120)))
RGB = FIELDS[0]
LIGHTS = np.stack([RGB, RGB[..., ::-1] // 3])


def views_in(path):
    return list(read_views(Source(path.name, path), RECIPE))


def test_one_picture_gives_the_same_pixels_and_answer_in_every_form(tmp_path):
    numbers = count()

    def check(container, form):
        path, (depth, how) = tmp_path / f"form{next(numbers)}.{container}", form
        CONTAINERS[container](path, deepen(RGB, depth), **how)
        (view,) = views_in(path)
        assert np.array_equal(view.pixels, RGB)
        assert (view.box, view.index, view.mask) == ((0, 0, 160, 120), 0, None)
        assert detect_ct(path) is None

    for container in CONTAINERS:
        often = settings(max_examples=80 if container == "tiff" else 8)
        often(given(st.just(container), forms(container))(check))()
    # This model judges no magnification, so it never withholds its probabilities.
    rows = microfacies.predict(STORED / "texture-2.zip", tmp_path).view_rows
    assert len(rows) == next(numbers)
    assert len({row["predicted"] for row in rows}) == 1
    assert np.ptp([row["p_fine"] for row in rows]) < 1e-5  # BLAS rounds by place in a batch.


def jpeg_tiff(**how):
    how |= {
        "compression": "jpeg",
        "compressionargs": {"level": 95} | how.get("compressionargs", {}),
    }
    return lambda path: tifffile.imwrite(path, RGB, **how)


def subsampled(path):
    """Uncompressed YCbCr whose colour is kept for each square of four pixels."""
    ycbcr = np.asarray(Image.fromarray(RGB).convert("YCbCr"))
    squares = ycbcr.reshape(60, 2, 80, 2, 3).swapaxes(1, 2).reshape(60, 80, 4, 3)
    units = np.dstack([squares[..., 0], squares[..., 1:].mean(axis=2).round().astype("u1")])
    tifffile.imwrite(path, ycbcr, photometric="ycbcr", subsampling=(1, 1), metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags["YCbCrSubSampling"].overwrite((2, 2))
        tiff.pages.first.tags["StripByteCounts"].overwrite(units.size)
        tiff.filehandle.seek(tiff.pages.first.dataoffsets[0])
        tiff.filehandle.write(units.tobytes())


LOSSY = {
    "a.jfif": lambda path: Image.fromarray(RGB).save(path, quality=95),
    "a.webp": lambda path: Image.fromarray(RGB).save(path, quality=95),
    "jpeg.tif": jpeg_tiff(),
    "rgb-jpeg.tif": jpeg_tiff(compressionargs={"outcolorspace": "rgb"}),
    "ycbcr.tif": lambda path: Image.fromarray(RGB).convert("YCbCr").save(path),
    "subsampled.tif": subsampled,
    "palette.tif": lambda path: Image.fromarray(RGB).quantize().save(path),
    "lab.tif": lambda path: tifffile.imwrite(
        path, cv2.cvtColor(RGB, cv2.COLOR_RGB2Lab) ^ np.uint8([0, 128, 128]), photometric="cielab"
    ),
}


@pytest.mark.parametrize("name", LOSSY)
def test_a_lossy_form_gives_nearly_the_same_pixels(name, tmp_path):
    LOSSY[name](tmp_path / name)
    (view,) = views_in(tmp_path / name)
    assert np.abs(view.pixels.astype(int) - RGB).mean() < 4


def pages(*pictures, **how):
    def write(path):
        for pixels in pictures:
            tifffile.imwrite(path, pixels, append=True, **how)

    return write


def declared(pixels, axes, **how):
    return lambda path: tifffile.imwrite(path, pixels, metadata={"axes": axes}, **how)


def scenes(path):
    with czi.create_czi(str(path)) as file:
        for scene, field in enumerate(FIELDS):
            file.write(np.ascontiguousarray(field[..., ::-1]), (900 * scene, 0), scene=scene)


def animation(path):
    first, *rest = map(Image.fromarray, FIELDS)
    first.save(path, "WEBP", save_all=True, append_images=rest, lossless=True)


AS_CHANNELS = FIELDS.transpose(0, 3, 1, 2)
SIX = LIGHTS.transpose(0, 3, 1, 2).reshape(6, 120, 160)
SIZES = [RGB, FIELDS[1, ::2, ::2], FIELDS[2, :100], FIELDS[3]]
FOCUS = np.stack([cv2.blur(RGB, (side, side)) for side in (7, 5, 3, 1, 3, 5)])
#: A writer, and the pictures that it holds.
SEVERAL = {
    "pages": (pages(FIELDS, metadata=None), FIELDS),
    "appended": (pages(*FIELDS), FIELDS),
    "many pages": (pages(*FIELDS, *FIELDS[[0] * 20], metadata=None), [*FIELDS, *[RGB] * 20]),
    "sizes": (pages(*SIZES, metadata=None), SIZES),
    "two grey pages": (pages(*FIELDS[:2, ..., 0]), FIELDS[:2, ..., 0]),
    "an unmarked copy": (pages(cv2.resize(RGB, (80, 60)), RGB, metadata=None), [RGB]),
    "imagej": (declared(AS_CHANNELS, "ZCYX", imagej=True), FIELDS),
    "one header": (declared(FIELDS, "TYXS", imagej=True, truncate=True), FIELDS),
    "channels first": (declared(AS_CHANNELS.swapaxes(0, 1), "CTYX", ome=True), FIELDS),
    "volumetric": (declared(FIELDS, "ZYXS", volumetric=True, tile=(2, 32, 32)), FIELDS),
    "six channels": (declared(SIX, "CYX", ome=True), LIGHTS),
    "six samples": (pages(np.dstack(LIGHTS), photometric="minisblack", planarconfig=1), LIGHTS),
    "lights as slices": (declared(LIGHTS, "ZYXS", imagej=True), LIGHTS),
    "focus stack": (declared(FOCUS, "ZYXS", ome=True), [RGB]),
    "focus stack of channels": (declared(FOCUS.transpose(0, 3, 1, 2), "ZCYX", imagej=True), [RGB]),
    "czi": (scenes, FIELDS),
    "webp": (animation, FIELDS),
}


@pytest.mark.parametrize("name", SEVERAL)
def test_every_field_of_a_file_is_a_view(name, tmp_path):
    write, expected = SEVERAL[name]
    write(path := tmp_path / "a.tif")
    views, source = views_in(path), Source(path.name, path)
    for view, pixels in zip(views, expected, strict=True):
        assert np.array_equal(view.pixels, pixels)
    assert len({view.index for view in views}) == len(views)
    assert views[0].notes == ("A focus stack: 5 of 6 planes are too blurred.",) * ("focus" in name)
    last = views[-1]
    assert np.array_equal(read_view(source, RECIPE, last.index, last.box).pixels, last.pixels)
    assert np.array_equal(read_thumbnail(source, RECIPE, last.index, last.box, 160), last.pixels)
    assert detect_ct(tmp_path) is None


def test_each_field_has_its_own_pixel_size(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as tiff:
        for field, um in zip(FIELDS, (0.5, 2), strict=False):
            tiff.write(field, metadata={"PhysicalSizeX": um, "PhysicalSizeY": um})
    assert [view.pixel_size_um for view in views_in(path)] == [0.5, 2]
    with czi.create_czi(str(path := tmp_path / "a.czi")) as file:
        file.write(RGB)
        file.write_metadata(scale_x=4.4e-7, scale_y=4.4e-7)
    assert views_in(path)[0].pixel_size_um == 0.44


def test_one_fields_bar_does_not_scale_a_field_with_another(tmp_path):
    rock = draw_section("Wackestone", 3, fields=1)[0]
    short, long = (ScaleBar("black", "white", length=share).drawn_on(rock) for share in (0.2, 0.3))
    for name, other in (("same.tif", short), ("other.tif", long)):
        pages(short, other)(tmp_path / name)
    bar, _ = read_bar(Source("a", tmp_path / "same.tif"))
    assert bar.length == pytest.approx(0.2 * rock.shape[1], abs=3)
    assert read_bar(Source("a", tmp_path / "other.tif"))[0] is None


@pytest.mark.parametrize("name", ["pages", "appended", "imagej", "one header"])
def test_a_file_that_lost_its_later_fields_is_refused(name, tmp_path):
    SEVERAL[name][0](path := tmp_path / "a.tif")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(UnreadableError, match="cut short"):
        views_in(path)


RAMP = np.arange(256, dtype=np.uint16) * 257
STORED_GREY = {
    "white is zero": lambda v: (~v, {"photometric": "miniswhite"}),
    "inverting palette": lambda v: (~v, {"colormap": np.stack([RAMP[::-1]] * 3)}),
    "false colour": lambda v: (v, {"colormap": np.stack([RAMP, RAMP[::-1], RAMP])}),
    "upside down": lambda v: (v[:, ::-1], {"extratags": [(274, "H", 1, 4)]}),
}


@pytest.mark.parametrize("name", STORED_GREY)
def test_a_stack_and_its_slices_read_alike(name, tmp_path):
    volume = AS_CHANNELS.reshape(12, 120, 160)
    stored, how = STORED_GREY[name](volume)
    tifffile.imwrite(tmp_path / "stack.tif", stored, **how)
    (tmp_path / "slices").mkdir()
    for number, pixels in enumerate(stored):
        tifffile.imwrite(tmp_path / "slices" / f"{number}.tif", pixels, **how)
    assert np.array_equal(load(tmp_path / "stack.tif"), volume)
    assert np.array_equal(load(tmp_path / "slices"), volume)


def test_every_field_of_a_file_is_screened(tmp_path):
    pages(FIELDS)(path := tmp_path / "a.tif")
    step = Step("corner", lambda view: view.pixels[0, 0], keep=False)
    with open_runtime(1, None) as runtime:
        specimens = [Specimen("a", (Source("a.tif", path),))]
        (item,) = extract(specimens, RECIPE, step, runtime, False, screen=step)
    assert list(item.screened) == [0, 1, 2, 3]


def test_the_commands_cope_with_several_fields(tmp_path, model_path):
    (data := tmp_path / "data").mkdir()
    pages(FIELDS)(data / "four.tif")
    results = microfacies.predict(model_path, data, tmp_path / "out")
    apart = microfacies.predict(model_path, {"four": list(FIELDS)})
    assert [row["index"] for row in results.view_rows] == [0, 1, 2, 3]
    assert [r["p_Mudstone"] for r in results.view_rows] == [
        r["p_Mudstone"] for r in apart.view_rows
    ]
    table = microfacies.features(data)
    assert table["index"].tolist() == [0, 1, 2, 3]
    assert microfacies.inspect(data).specimen_rows[0]["views"] == 4
