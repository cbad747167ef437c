import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from drawn_field import GREY, RGB, deep, view_of
from PIL import Image, ImageOps, PngImagePlugin

from microfacies.errors import UnreadableError
from microfacies.readers import images

SAVED = {
    "rgb.png": (RGB, lambda p: Image.fromarray(RGB).save(p)),
    "rgb.BMP": (RGB, lambda p: Image.fromarray(RGB).save(p)),
    "lâmina 1.tif": (RGB, lambda p: Image.fromarray(RGB).save(p, compression="tiff_lzw")),
    "opaque.png": (RGB, lambda p: Image.fromarray(RGB).convert("RGBA").save(p)),
    "cmyk.tif": (RGB, lambda p: Image.fromarray(RGB).convert("CMYK").save(p)),
    "png-named.jpg": (RGB, lambda p: Image.fromarray(RGB).save(p, "PNG")),
    "grey.png": (GREY, lambda p: Image.fromarray(GREY).save(p)),
    "grey16.png": (GREY, lambda p: Image.fromarray(deep(GREY)).save(p)),
    "grey16.tif": (GREY, lambda p: tifffile.imwrite(p, deep(GREY), byteorder=">")),
    "white-is-0.tif": (GREY, lambda p: tifffile.imwrite(p, ~deep(GREY), photometric="miniswhite")),
    "float.tif": (GREY, lambda p: tifffile.imwrite(p, GREY / np.float32(255))),
    "composite.tif": (
        RGB,
        lambda p: tifffile.imwrite(
            p, RGB.transpose(2, 0, 1), imagej=True, metadata={"axes": "CYX"}
        ),
    ),
    "rgb16.tif": (RGB, lambda p: tifffile.imwrite(p, deep(RGB))),
    "rgb12.png": (RGB, lambda p: p.write_bytes(imagecodecs.png_encode(deep(RGB, 4095)))),
    "planar.tif": (
        RGB,
        lambda p: tifffile.imwrite(
            p, deep(RGB).transpose(2, 0, 1), photometric="rgb", planarconfig="separate"
        ),
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_colour_type_gives_the_same_pixels(name, tmp_path):
    expected, save = SAVED[name]
    save(tmp_path / name)
    view = view_of(tmp_path / name)
    assert np.array_equal(view.pixels, expected)
    assert view.mask is None


def test_a_palette_gives_colours_not_indices(tmp_path):
    image = Image.fromarray(RGB).quantize(64)
    image.save(tmp_path / "p.png")
    assert np.array_equal(view_of(tmp_path / "p.png").pixels, image.convert("RGB"))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(suffix, orientation, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(path := tmp_path / f"a{suffix}", exif=exif)
    with Image.open(path) as image:
        expected = ImageOps.exif_transpose(image)
    view = view_of(path)
    assert np.array_equal(view.pixels, expected)
    assert view.box == (0, 0, *expected.size)


def test_a_large_jpeg_is_decoded_small_but_keeps_its_box(tmp_path):
    Image.fromarray(RGB).resize((1600, 1200)).save(tmp_path / "a.jpg")
    view = view_of(tmp_path / "a.jpg", least_pixels=384 * 384)
    assert (view.pixels.shape, view.box) == ((600, 800, 3), (0, 0, 1600, 1200))


def test_a_nearly_square_jpeg_is_not_taken_to_be_turned(tmp_path):
    Image.fromarray(RGB).resize((1000, 999)).save(tmp_path / "a.jpg")
    view = view_of(tmp_path / "a.jpg", least_pixels=100 * 100)
    assert (view.pixels.shape, view.box) == ((125, 125, 3), (0, 0, 1000, 999))


def test_what_lies_under_transparent_pixels_is_never_seen():
    alpha = np.full(GREY.shape, 255, np.uint8)
    alpha[:30] = 0
    other = RGB.copy()
    other[:30] = 255
    one, two = (view_of(np.dstack([pixels, alpha])) for pixels in (RGB, other))
    assert np.array_equal(one.pixels, two.pixels)
    assert np.array_equal(one.mask, alpha > 0)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".webp", ".jp2"])
def test_a_truncated_file_is_refused(suffix, tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / f"cut{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnreadableError, match=f"cut{suffix}(: damaged or| is empty, damaged)"):
        view_of(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GREY[:15], "160×15 pixels, too small"),
        (np.full((50, 50), np.nan), "no visible pixels"),
        (np.zeros((50, 50, 7)), "has 7 channels"),
        (np.zeros(50), "is not an image"),
    ],
)
def test_what_shows_no_rock_is_refused(content, message):
    with pytest.raises(UnreadableError, match=message):
        view_of(content)


@pytest.mark.parametrize("tone", [0, 7, 255])
def test_a_blank_image_is_an_ordinary_view(tone):
    view = view_of(blank := np.full((50, 60), tone, np.uint8))
    assert np.array_equal(view.pixels, blank)
    assert (view.box, view.mask) == ((0, 0, 60, 50), None)


def test_a_stack_is_not_taken_for_its_first_page(tmp_path):
    tifffile.imwrite(tmp_path / "s.tif", np.stack([GREY] * 30))
    with pytest.raises(UnreadableError, match="stack of slices"):
        view_of(tmp_path / "s.tif")


def test_a_png_with_a_long_history_is_read(tmp_path):
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", "<edit/>" * 300_000, zip=True)
    Image.fromarray(RGB).save(tmp_path / "a.png", pnginfo=notes)
    assert np.array_equal(view_of(tmp_path / "a.png").pixels, RGB)


@pytest.mark.parametrize(
    ("start", "module", "package"),
    [
        (b"ZISRAWFILE", "pylibCZIrw", "pylibCZIrw"),
        (b"\0\0\0\x18ftypheic", "pillow_heif", "pillow-heif"),
    ],
)
def test_a_missing_extra_is_named(start, module, package, tmp_path, monkeypatch):
    (path := tmp_path / "a.img").write_bytes(start + bytes(1000))
    with pytest.raises(UnreadableError, match=r"a\.img: damaged or cut short"):
        view_of(path)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UnreadableError, match=f"a.img needs .* Run: pip install {package}$"):
        view_of(path)


def test_the_pixel_limit_holds_on_both_sides(tmp_path, monkeypatch):
    Image.fromarray(RGB).save(path := tmp_path / "a.png")
    monkeypatch.setattr(images, "MAX_PIXELS", GREY.size)
    assert view_of(path).box == (0, 0, 160, 120)
    monkeypatch.setattr(images, "MAX_PIXELS", GREY.size - 1)
    with pytest.raises(UnreadableError, match="megapixels"):
        view_of(path)
