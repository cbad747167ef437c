"""Decode one 2D image file: JPEG, PNG, TIFF or BMP, in any of their colour types."""

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from microfacies.errors import UnreadableError
from microfacies.readers.lengths import check_page

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".btf", ".tf8", ".svs"}
)
MAX_PIXELS = 175_000_000
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP")
_ORIENTATION = 0x0112
_PLAIN_MODES = frozenset({"L", "LA", "RGB", "RGBA", "I", "I;16", "F"})

# Pillow warns of large images and of odd tags. Here a file is either read, or fails with a reason.
warnings.filterwarnings("ignore", module=r"PIL\.")
logging.getLogger("PIL").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Picture:
    """Upright pixels, and the upright size of the file, which may be larger than they are."""

    pixels: NDArray[Any]
    width: int
    height: int


def is_litter(name: str) -> bool:
    """Whether a file or folder was left by an operating system, not by the lab."""
    litter = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"}
    return name.startswith((".", "~$")) or name.lower() in litter


def decode(path: Path) -> NDArray[Any]:
    """The pixels in their stored type: (rows, columns) or (rows, columns, channels)."""
    return read_picture(path).pixels


def read_picture(path: Path, least_pixels: int | None = None) -> Picture:
    """Read `path`. A JPEG is decoded at 1/2, 1/4 or 1/8 size where that leaves `least_pixels`."""
    with explained(path):
        deep = _read_deep_tiff(path) if is_tiff(path) else None
        return deep or _read_with_pillow(path, least_pixels)


def reduction(width: int, height: int, least_pixels: int | None) -> int:
    """The most of 8, 4, 2 and 1 that the sides can be divided by, leaving `least_pixels`."""
    share = math.sqrt((least_pixels or width * height) / (width * height))
    spare = min(side // math.ceil(side * share) for side in (width, height))
    return next((factor for factor in (8, 4, 2) if factor <= spare), 1)


def pixel_count(path: Path) -> int:
    """The number of pixels, from the header alone."""
    with explained(path):
        if is_tiff(path):
            import tifffile

            with tifffile.TiffFile(path) as tiff:
                return tiff.pages.first.imagewidth * tiff.pages.first.imagelength
        with Image.open(path, formats=_FORMATS) as image:
            return image.width * image.height


def eight_bit(pixels: NDArray[Any], top: float | None = None) -> NDArray[np.uint8]:
    """Divide by the camera's range, with no stretch. `top` is the whole image's greatest value.

    Cameras put 10, 12 or 14 bits in a 16-bit file, so the range is the least that fits the values.
    """
    if pixels.dtype == np.uint8:
        return pixels
    top = float(pixels.max()) if top is None else top
    full = next((r for r in (1, 255, 1023, 4095, 16383, 65535) if top <= r), top)
    if pixels.dtype.kind == "f" and top < 2:  # Resampling overshoots 1 a little.
        full = 1
    return (pixels.astype(np.float32) * (255 / full) + 0.5).clip(0, 255).astype(np.uint8)


def is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) in (b"II", b"MM")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn whatever reading `path` raises into an UnreadableError."""
    try:
        yield
    except UnreadableError:
        raise
    except UnidentifiedImageError as error:
        raise UnreadableError(
            f"{path.name} is empty, damaged or not a JPEG, PNG, TIFF or BMP image. Export it again."
        ) from error
    except Image.DecompressionBombError as error:
        raise _too_large(path) from error
    # The codecs raise many types on a damaged file, and any of them fails this file alone.
    except Exception as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise UnreadableError(f"{path.name} cannot be read ({cause}). Copy it again.") from error


def _too_large(path: Path) -> UnreadableError:
    return UnreadableError(
        f"{path.name} has over {MAX_PIXELS // 10**6} megapixels. "
        "Export it in smaller fields, or as a tiled TIFF."
    )


def _read_deep_tiff(path: Path) -> Picture | None:
    """Read a TIFF of over 8 bits, or with a page to each colour, which Pillow would cut down."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        composite = page.samplesperpixel == 1 and (tiff.is_imagej or tiff.is_ome)
        composite = composite and tiff.series[0].axes == "CYX" and tiff.series[0].shape[0] == 3
        if not composite and page.bitspersample <= 8 and page.dtype != np.int8:
            return None
        if page.imagewidth * page.imagelength > MAX_PIXELS:
            raise _too_large(path)
        check_page(page)
        pixels = tiff.asarray(maxworkers=1) if composite else page.asarray(maxworkers=1)
        if composite or page.axes == "SYX":
            pixels = np.moveaxis(pixels, 0, -1)
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
            pixels = (2**page.bitspersample - 1) - pixels
        elif page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            ink = 1 - pixels / np.float32(2**page.bitspersample - 1)
            pixels = ink[..., :3] * ink[..., 3:4]
        orientation = int(page.tags.valueof(_ORIENTATION, 1))
    return _upright(pixels, pixels.shape[1], pixels.shape[0], orientation)


@cache
def _quieten_libtiff() -> None:
    """Pillow raises on a damaged TIFF, but its libtiff first prints the fault as well."""
    import ctypes

    from PIL import _imaging

    # Where libtiff is linked in statically, as on Windows, the function cannot be reached.
    with suppress(OSError, AttributeError):
        ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler(None)


def _read_with_pillow(path: Path, least_pixels: int | None) -> Picture:
    with Image.open(path, formats=_FORMATS) as image:
        if image.format == "TIFF":
            _quieten_libtiff()
        width, height = image.size
        if width * height > MAX_PIXELS:
            raise _too_large(path)
        if (factor := reduction(width, height, least_pixels)) > 1:
            image.draft(None, (width // factor, height // factor))
        if image.format == "PNG" and ";16" in str(image.tile[0].args) and image.mode != "I;16":
            # Pillow keeps only the high byte, which is 4 bits of a 12-bit camera's signal.
            import imagecodecs

            pixels = imagecodecs.png_decode(path.read_bytes())
        elif (content := _whole_jpeg(path, image, (width, height))) is not None:
            # The same pixels, in a fifth less time, and with no copies made under the GIL.
            import imagecodecs

            pixels = imagecodecs.jpeg8_decode(content)
        elif image.mode in _PLAIN_MODES:
            pixels = np.asarray(image)
        else:
            pixels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        # Pillow turns a TIFF upright as it loads, and then drops the tag.
        return _upright(pixels, width, height, image.getexif().get(_ORIENTATION, 1))


def _whole_jpeg(path: Path, image: Image.Image, size: tuple[int, int]) -> bytes | None:
    """The file, if it is a plain JPEG wanted at full size. Pillow refuses one that is cut short."""
    if image.format != "JPEG" or image.mode not in ("L", "RGB") or image.size != size:
        return None
    content = path.read_bytes()
    return content if content.endswith(b"\xff\xd9") else None


def _upright(pixels: NDArray[Any], width: int, height: int, orientation: int) -> Picture:
    """Apply an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        pixels, width, height = pixels.swapaxes(0, 1), height, width
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return Picture(np.ascontiguousarray(pixels), width, height)
