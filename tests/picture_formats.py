"""Writers of one RGB picture in every form that is read, and a strategy that draws a form."""

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from hypothesis import strategies as st
from PIL import Image
from pylibCZIrw import czi

#: Each depth's type, and the value that stands for white.
DEPTHS = {8: ("u1", 255), 10: ("u2", 1023), 12: ("u2", 4095), 16: ("u2", 65535), 32: ("f4", 1)}


def deepen(rgb, depth):
    dtype, white = DEPTHS[depth]
    values = rgb * (white / 255)
    return (values if depth == 32 else values.round()).astype(dtype)


def _planes(pixels):
    return pixels.transpose(2, 0, 1)


def _with(pixels, value):
    return np.dstack([pixels, np.full_like(pixels[..., 0], value)])


def _white(pixels):
    return 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max


GREY = {"photometric": "minisblack"}
#: From RGB pixels to what is stored, and how tifffile is told to store it.
LAYOUTS = {
    "rgb": lambda p: (p, {}),
    "planar": lambda p: (_planes(p), {"planarconfig": "separate"}),
    "grey samples": lambda p: (p, GREY | {"planarconfig": "contig"}),
    "spare sample": lambda p: (_with(p, 0), {"extrasamples": ["unspecified"]}),
    "alpha": lambda p: (_with(p, _white(p)), {"extrasamples": ["unassalpha"]}),
    "premultiplied": lambda p: (_with(p, _white(p)), {"extrasamples": ["assocalpha"]}),
    "cmyk": lambda p: (_with(_white(p) - p, 0), {"photometric": "separated"}),
    "pages": lambda p: (_planes(p), GREY),
    "white-is-zero pages": lambda p: (_planes(_white(p) - p), {"photometric": "miniswhite"}),
    "shaped channels": lambda p: (_planes(p), GREY | {"metadata": {"axes": "CYX"}}),
    "imagej channels": lambda p: (_planes(p), GREY | {"metadata": {"axes": "CYX"}}),
    "ome channels": lambda p: (_planes(p), GREY | {"metadata": {"axes": "CYX"}}),
    "ome channels, blue first": lambda p: (
        _planes(p)[::-1],
        GREY | {"metadata": {"axes": "CYX", "Channel": {"Name": ["Blue", "Green", "Red"]}}},
    ),
}
CODECS = {
    **dict.fromkeys([None, "lzw", "zlib", "packbits", "lzma", "zstd"]),
    "lerc": None,
    "png": None,
    "jpeg2000": {"reversible": True},
    "jpegxl": {"lossless": True, "effort": 1},
}


def write_tiff(path, pixels, layout="rgb", page_order="alone", codec=None, tile=None, **file):
    stored, how = LAYOUTS[layout](pixels)
    is_imagej, is_ome = layout.startswith("imagej"), layout.startswith("ome")
    how = {"photometric": "rgb", "metadata": None, "tile": tile} | how
    how |= {"compression": codec, "compressionargs": CODECS[codec]}
    if is_imagej:  # Its files hold nothing else, and are never BigTIFF.
        page_order, file = "alone", file | {"bigtiff": False}
    with tifffile.TiffWriter(path, imagej=is_imagej, ome=is_ome, **file) as tiff:
        small = {"photometric": "rgb", "metadata": {} if is_ome else None}
        if page_order == "thumbnail first":
            tiff.write(pixels[::4, ::4], subfiletype=1, **small)
        tiff.write(np.ascontiguousarray(stored), **how)
        if page_order == "unmarked thumbnail last":
            tiff.write(pixels[::4, ::5], **small)
        elif page_order == "reduced copy last":
            tiff.write(pixels[::2, ::2], subfiletype=1, **small)


def write_czi(path, pixels, as_channels=False, codec=None):
    with czi.create_czi(str(path), compression_options=codec) as file:
        layers = np.split(pixels, 3, axis=2) if as_channels else [pixels[..., ::-1]]
        for channel, layer in enumerate(layers):
            file.write(np.ascontiguousarray(layer), plane={"C": channel})


def write_heic(path, pixels):
    lossless = {"quality": -1, "chroma": 444, "matrix_coefficients": 0}
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(path, **lossless)


CONTAINERS = {
    "tiff": write_tiff,
    "czi": write_czi,
    "heic": write_heic,
    "png": lambda path, p: path.write_bytes(imagecodecs.png_encode(p)),
    "jp2": lambda path, p: path.write_bytes(imagecodecs.jpeg2k_encode(p, codecformat="jp2")),
    "j2k": lambda path, p: path.write_bytes(imagecodecs.jpeg2k_encode(p, codecformat="j2k")),
    "bmp": lambda path, p: Image.fromarray(p).save(path),
    "webp": lambda path, p: Image.fromarray(p).save(path, lossless=True),
}


@st.composite
def forms(draw, container):
    """A depth, and what else the writer of `container` takes."""
    depths = {"tiff": DEPTHS, "heic": [8], "bmp": [8], "webp": [8]}
    depth = draw(st.sampled_from(list(depths.get(container, [8, 10, 12, 16]))))
    if container == "czi":
        codecs = [None, "zstd0:", "zstd1:"]
        return depth, {"as_channels": draw(st.booleans()), "codec": draw(st.sampled_from(codecs))}
    if container != "tiff":
        return depth, {}
    orders = ["alone", "thumbnail first", "unmarked thumbnail last", "reduced copy last"]
    codec = draw(st.sampled_from(list(CODECS)[: 7 if depth == 32 else None]))
    # tifffile can write the last four codecs only in the computer's own byte order.
    byteorders = "<>" if codec in list(CODECS)[:6] else "="
    return depth, {
        "layout": draw(st.sampled_from(list(LAYOUTS))),
        "page_order": draw(st.sampled_from(orders)),
        "codec": codec,
        "tile": draw(st.sampled_from([None, (64, 48)])),
        "bigtiff": draw(st.booleans()),
        "byteorder": draw(st.sampled_from(byteorders)),
    }
