"""Whole-section scans: their formats, their tiles and their scale."""

import tracemalloc
from dataclasses import replace
from itertools import product

import cv2
import numpy as np
import pytest
import tifffile
from drawn_scans import (
    HEIGHT,
    ON_ROCK,
    RECIPE,
    ROCK,
    SCAN,
    TILE,
    WIDTH,
    saved,
    source,
    tiles_of,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pylibCZIrw import czi

from microfacies.catalog.specimen import Source
from microfacies.errors import UnreadableError
from microfacies.readers import header, segments
from microfacies.readers.ct import detection
from microfacies.readers.ct.detection import detect_ct
from microfacies.readers.sections import open_section
from microfacies.synthetic.plugs import draw_plug
from microfacies.views.reading import estimate_extent, read_thumbnail, read_view, read_views
from microfacies.views.scans.tiles import is_section
from microfacies.views.view import Extent, Recipe

APERIO = "Aperio Image Library v12\r\n2304x768 (240x240) JPEG/RGB Q=90|AppMag = 20|MPP = 0.4990"


DEEP = SCAN.astype(np.uint16) * 257


def halved(pixels, factor=2):
    return cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def svs(path):
    label = np.zeros((192, 576, 3), np.uint8)  # As a level would be, but for its description.
    with tifffile.TiffWriter(path) as tiff:
        how = {"tile": (240, 240), "compression": "jpeg", "metadata": None}
        tiff.write(SCAN, description=APERIO, **how)
        tiff.write(halved(SCAN, 8), metadata=None)
        tiff.write(label, subfiletype=1, description="Aperio\r\nlabel 576x192", metadata=None)
        tiff.write(halved(SCAN), **how)
        tiff.write(label, subfiletype=9, description="Aperio\r\nmacro 576x192", metadata=None)


def ome(path, channels=False):
    def laid(pixels):
        return pixels.transpose(2, 0, 1) if channels else pixels

    how = TILE | {"photometric": "minisblack"} if channels else TILE
    size = {"PhysicalSizeX": 0.65, "PhysicalSizeY": 0.65, "axes": "CYX" if channels else "YXS"}
    with tifffile.TiffWriter(path, bigtiff=True, ome=True) as tiff:
        tiff.write(ROCK[:64, :64], metadata={"PhysicalSizeX": 9, "PhysicalSizeY": 9})
        tiff.write(laid(SCAN), subifds=2, metadata=size, **how)
        for factor in (2, 4):
            tiff.write(laid(halved(SCAN, factor)), subfiletype=1, **how)


def sparse(path):
    corners = [divmod(number, 9) for number in range(27)]
    tiles = (
        SCAN[256 * row :, 256 * column :][:256, :256] if 1 < column < 8 or not column else None
        for row, column in corners
    )
    tifffile.imwrite(path, tiles, shape=SCAN.shape, dtype=np.uint8, compression="zlib", **TILE)


def mosaic(path):
    """As a Zeiss scanner stores it: the camera's fields, at their places on the stage."""
    with czi.create_czi(str(path)) as file:
        for top, left in product(range(0, HEIGHT, 256), range(0, WIDTH, 384)):
            field = SCAN[top : top + 256, left : left + 384, ::-1]
            file.write(np.ascontiguousarray(field), (left - 5000, top + 70))


WRITERS = {
    "plain.tif": saved(SCAN),
    "jpeg.btf": saved(SCAN, compression="jpeg", bigtiff=True),
    "jpeg2000.tif": saved(SCAN, compression="jpeg2000", compressionargs={"level": 38}),
    "lzw.tif": saved(SCAN, compression="lzw", predictor=True, tile=(128, 400)),
    "deep.tif": saved(DEEP, byteorder=">"),
    "twelve-bit.tif": saved(DEEP >> 4),
    "planar.tif": saved(SCAN.transpose(2, 0, 1), planarconfig="separate"),
    "alpha.tif": saved(np.dstack([SCAN, np.full(SCAN.shape[:2], 255, np.uint8)])),
    "strips.tif": saved(SCAN, tile=None, rowsperstrip=50, compression="packbits"),
    "one-strip.tif": saved(
        DEEP.transpose(2, 0, 1), tile=None, planarconfig="separate", byteorder=">"
    ),
    "sparse.tif": sparse,
    "aperio.svs": svs,
    "mosaic.czi": mosaic,
    "pyramid.ome.tif": ome,
    "channels.ome.tif": lambda path: ome(path, channels=True),
}


def cut(pixels, box):
    x, y, width, height = box
    return pixels[y : y + height, x : x + width]


def apart(one, other):
    return np.abs(one.astype(int) - other).mean()


@pytest.fixture(scope="module")
def aperio(tmp_path_factory):
    return source(tmp_path_factory.mktemp("scans") / "aperio.svs", svs)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_tiles(tmp_path, monkeypatch, name):
    if "strip" in name:
        monkeypatch.setattr(header, "LARGEST_FIELD", 10**6)
    views = list(read_views(source(tmp_path / name, WRITERS[name]), RECIPE))
    assert [view.index for view in views] == ON_ROCK
    inner, edge = views[7], views[11]
    assert (inner.box, inner.is_tile, inner.mask) == ((768, 512, 256, 256), True, None)
    lossy = "jpeg" in name or "svs" in name
    assert apart(inner.pixels, cut(SCAN, inner.box)) <= (4 if lossy else 0.1)
    assert edge.mask[:, :176].all()
    assert not edge.mask[:, 208:].any()
    assert detect_ct(tmp_path) is None


@pytest.fixture(scope="module")
def odd_tiles(tmp_path_factory):
    path = tmp_path_factory.mktemp("scans") / "odd.tif"
    saved(SCAN[:700, :2301], tile=(48, 80))(path)
    with open_section(path) as section:
        yield section


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2300), st.integers(0, 699), st.integers(1, 1500), st.integers(1, 700))
def test_any_region_is_read_exactly(odd_tiles, x, y, width, height):
    box = x, y, min(width, 2301 - x), min(height, 700 - y)
    assert np.array_equal(odd_tiles.read(box).pixels, cut(SCAN, box))


def test_a_deep_scan_has_one_grey_range(tmp_path):
    scan = ROCK.astype(np.uint16) * 257
    scan[:, :512] //= 8
    first = tiles_of(tmp_path / "a.tif", scan)[0]
    assert apart(first.pixels, ROCK[:256, :256] / 8) < 1


def test_the_last_tile_is_whole(tmp_path):
    boxes = [view.box for view in tiles_of(tmp_path / "a.tif", ROCK[:300, :2200])]
    assert boxes[-2:] == [(1792, 0, 256, 256), (1944, 0, 256, 256)]


def test_tiles_follow_the_recipe(aperio):
    def views(scan=aperio, **changes):
        return list(read_views(scan, replace(RECIPE, **changes)))

    assert views(tile_um=64)[0].box[2:] == (128, 128)
    assert views(replace(aperio, pixel_size_um=0.25), tile_um=64)[0].box[2:] == (256, 256)
    coarse = views(least_pixels=128**2)[7]
    assert (coarse.pixels.shape, coarse.pixel_size_um) == ((128, 128, 3), 0.499)
    assert apart(coarse.pixels, halved(cut(SCAN, coarse.box))) < 5
    assert views(least_pixels=130**2)[7].pixels.shape == (256, 256, 3)
    some = views(most_tiles=4)
    assert len(some) == 4
    assert len({view.box[1] for view in some}) == 2
    assert len({view.box[0] for view in some}) > 2


def test_small_tiled_files_and_old_recipes_give_one_field(tmp_path, aperio):
    (field,) = tiles_of(tmp_path / "camera.tif", ROCK[:, :2048])
    assert not field.is_tile
    old = replace(RECIPE, tile_pixels=None, masks_overlays=False)
    (whole,) = read_views(aperio, old)
    assert (whole.box, whole.pixel_size_um) == ((0, 0, WIDTH, HEIGHT), None)
    assert (is_section(aperio, RECIPE), is_section(aperio, old)) == (True, False)


STATED = [
    ({"ome": True, "metadata": {"PhysicalSizeX": 0.65, "PhysicalSizeY": 0.65}}, 0.65),
    ({"ome": True, "metadata": {"PhysicalSizeX": 352.78, "PhysicalSizeY": 352.78}}, None),
    ({"ome": True, "metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.8}}, None),
    ({"imagej": True, "resolution": (0.05, 0.05), "metadata": {"unit": "micron"}}, 20),
    ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "pixel"}}, None),
    ({"resolution": (20000, 20000), "resolutionunit": "centimeter"}, 0.5),
    ({"resolution": (220, 220), "resolutionunit": "inch"}, None),
    ({"resolution": (2400, 2400), "resolutionunit": "inch"}, None),
    ({"description": APERIO.replace("0.4990", "n/a"), "metadata": None}, None),
    ({}, None),
]


@pytest.mark.parametrize(("how", "um"), STATED)
def test_only_a_measured_pixel_size_is_used(tmp_path, how, um):
    field = source(tmp_path / "a.tif", saved(ROCK[:60, :80], tile=None, **how))
    assert next(read_views(field, RECIPE)).pixel_size_um == um
    assert estimate_extent(field, RECIPE) == Extent(4800, um, "field")
    assert estimate_extent(replace(field, pixel_size_um=3), RECIPE).pixel_size_um == 3


def test_a_scan_has_its_own_pixel_size_and_not_its_labels(tmp_path):
    assert estimate_extent(source(tmp_path / "a.ome.tif", ome), RECIPE) == Extent(
        256**2, 0.65, "tile"
    )


def hollow(path, side, tile):
    """A huge scan of which one tile is stored."""
    count = (-(-side // tile)) ** 2
    first = np.pad(ROCK[:512, :512], ((0, tile - 512), (0, tile - 512), (0, 0)), "symmetric")
    tiles = (None if number else first for number in range(count))
    how = TILE | {"tile": (tile, tile), "compression": "jpeg"}
    tifffile.imwrite(path, tiles, shape=(side, side, 3), dtype=np.uint8, **how)
    return source(path)


def test_memory_does_not_follow_the_size(tmp_path):
    scan = hollow(tmp_path / "a.tif", 32768, 1024)
    tracemalloc.start()
    count = len(list(read_views(scan, replace(RECIPE, tile_pixels=512))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 4
    assert peak < 60 << 20


def test_a_scan_over_the_limit_is_refused(tmp_path):
    with pytest.raises(UnreadableError, match="over the limit of 40 gigapixels"):
        next(read_views(hollow(tmp_path / "a.tif", 204800, 2048), RECIPE))


def test_damage_fails_the_scan_with_a_reason(tmp_path):
    scan = source(tmp_path / "a.tif", saved(SCAN, compression="zlib"))
    data = scan.content.read_bytes()
    middle = len(data) // 2
    for damaged in (data[:middle], data[:middle] + bytes(9000) + data[middle + 9000 :], data[:20]):
        scan.content.write_bytes(damaged)
        with pytest.raises(UnreadableError, match=r"a\.tif: .* Copy or export it again"):
            list(read_views(scan, RECIPE))


def test_strips_are_not_decode_again_for_each_tile(tmp_path, monkeypatch):
    monkeypatch.setattr(header, "LARGEST_FIELD", 10**6)
    monkeypatch.setattr(segments, "_KEPT_BYTES", 1)
    scan = source(tmp_path / "a.tif", saved(ROCK, tile=None, rowsperstrip=32, compression="zlib"))
    decoded, decode = [], segments.Segments._decode
    monkeypatch.setattr(
        segments.Segments, "_decode", lambda self, n: decoded.append(n) or decode(self, n)
    )
    assert len(list(read_views(scan, RECIPE))) == 27
    assert len(decoded) <= 2 * 24


def test_pyramids_are_no_evidence_of_ct(tmp_path, monkeypatch):
    monkeypatch.setattr(detection, "read_picture", None)
    planes = np.stack([ROCK[:128, :128, 0]] * 6)
    for number in range(20):
        with tifffile.TiffWriter(tmp_path / f"section_{number:02}.tif", ome=True) as tiff:
            tiff.write(planes, tile=(64, 64), subifds=1, metadata={"axes": "CYX"})
            tiff.write(planes[:, ::2, ::2], tile=(64, 64), subfiletype=1)
    assert detect_ct(tmp_path) is None


@pytest.mark.parametrize("kind", ["scan", "field", "z", "y", "x"])
def test_a_view_can_be_had_again(tmp_path, aperio, kind):
    if kind == "scan":
        origin, recipe = aperio, RECIPE
    elif kind == "field":
        origin, recipe = source(tmp_path / "a.jpg", Image.fromarray(ROCK[:, :900]).save), RECIPE
    else:
        volume = np.moveaxis(
            draw_plug("Spherulite", 1, (24, 128, 128)).volume, 0, "zyx".index(kind)
        )
        origin, recipe = Source("p", volume), Recipe("ct", slices=3, axis=kind)
    view = list(read_views(origin, recipe))[-2 if kind != "field" else 0]
    again = read_view(origin, recipe, view.index, view.box)
    if recipe.kind == "ct":
        assert np.corrcoef(again.pixels.ravel(), view.pixels.ravel())[0, 1] > 0.9999
    else:
        assert np.array_equal(again.pixels, view.pixels)
    assert (again.box, again.pixel_size_um) == (view.box, view.pixel_size_um)
    small = read_thumbnail(origin, recipe, view.index, view.box, 48)
    assert (small.dtype, max(small.shape[:2])) == (np.uint8, 48)
    expected = cv2.resize(view.to_eight_bit(), small.shape[1::-1], interpolation=cv2.INTER_AREA)
    assert np.corrcoef(small.ravel(), expected.ravel())[0, 1] > 0.9
    with pytest.raises(UnreadableError, match="changed since it was analysed"):
        read_thumbnail(origin, recipe, 500, (5000, 5000, 64, 64), 48)


GREY = ROCK[:256, :, 1]
RAMP = np.arange(256, dtype=np.uint16) * 257
COLOUR_TYPES = {
    "white is zero": (~GREY, {"photometric": "miniswhite"}, GREY),
    "float": (GREY / np.float32(255), {"photometric": "minisblack"}, GREY),
    "palette": (
        GREY,
        {"photometric": "palette", "colormap": np.stack([RAMP, RAMP[::-1], RAMP])},
        np.dstack([GREY, ~GREY, GREY]),
    ),
    "ink": (np.dstack([~ROCK[:256], 0 * GREY]), {"photometric": "separated"}, ROCK),
    "Aperio's YCbCr": (
        np.asarray(Image.fromarray(ROCK[:256]).convert("YCbCr")),
        {"compression": 33003, "compressionargs": {"reversible": True, "mct": False}},
        ROCK,
    ),
    "YCbCr": (
        np.asarray(Image.fromarray(ROCK).convert("YCbCr")),
        {"photometric": "ycbcr", "subsampling": (1, 1)},
        ROCK,
    ),
}


@pytest.mark.parametrize("name", COLOUR_TYPES)
def test_colour_types(tmp_path, name):
    stored, how, shown = COLOUR_TYPES[name]
    view = tiles_of(tmp_path / "a.tif", stored, **how)[1]
    assert apart(view.pixels, cut(shown, view.box)) < 1.5


def test_a_scan_of_another_depth_is_refused(tmp_path):
    with pytest.raises(UnreadableError, match="not a grey or RGB scan"):
        tiles_of(tmp_path / "a.tif", GREY.astype(np.int32), photometric="minisblack")


@pytest.mark.parametrize("levels", [0, 2])
def test_stuck_pixels_do_not_set_a_scans_range(tmp_path, levels):
    def tiles(name, scan):
        with tifffile.TiffWriter(tmp_path / name) as tiff:
            tiff.write(scan, subifds=levels, **TILE)
            for level in range(levels):
                tiff.write(halved(scan, 2 << level), subfiletype=1, **TILE)
        return np.array([view.pixels for view in read_views(source(tmp_path / name), RECIPE)])

    stuck = DEEP >> 4
    stuck[300::200, 100::400] = 65535
    assert apart(tiles("stuck.tif", stuck), tiles("clean.tif", DEEP >> 4)) < 0.01


def test_six_channels_are_one_scan_in_two_lights(tmp_path):
    crossed = SCAN[..., ::-1] // 3
    channels = np.dstack([SCAN, crossed]).transpose(2, 0, 1)
    how = {"photometric": "minisblack", "ome": True, "metadata": {"axes": "CYX"}}
    views = tiles_of(tmp_path / "a.tif", channels, **how)
    assert [view.index for view in views] == ON_ROCK + [27 + index for index in ON_ROCK]
    for view, scan in ((views[7], SCAN), (views[19], crossed)):
        assert np.array_equal(view.pixels, cut(scan, view.box))
        shown = read_thumbnail(source(tmp_path / "a.tif"), RECIPE, view.index, view.box, 256)
        assert np.array_equal(shown, view.pixels)


def test_a_scan_is_read_in_its_sharpest_plane(tmp_path):
    planes = np.stack([cv2.blur(SCAN, (side, side)) for side in (7, 1, 5)])
    views = tiles_of(tmp_path / "a.tif", planes, ome=True, metadata={"axes": "ZYXS"})
    assert [view.index for view in views] == ON_ROCK
    assert np.array_equal(views[7].pixels, cut(SCAN, views[7].box))
    assert views[0].notes[1:] == ("Smaller images or blurred focal planes left out: 2.",)
