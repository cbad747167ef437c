"""Decode the pictures in one file, whatever its format and its colour type."""

import logging
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, PngImagePlugin, UnidentifiedImageError

from microfacies.errors import UnreadableError
from microfacies.readers.contents import Plane, Pyramid, find_in_focus
from microfacies.readers.czi import open_czi_file
from microfacies.readers.errors import explain_errors
from microfacies.readers.pixels import TURNED, turn_upright
from microfacies.readers.tiff import open_tiff_file

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp", ".jp2", ".j2k", ".jpf", ".jpx"}
    | {".tif", ".tiff", ".btf", ".tf8", ".svs", ".heic", ".heif", ".hif", ".czi"}
)
MAX_PIXELS = 175_000_000
_PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "JPEG2000")
_ORIENTATION = 0x0112
_PLAIN_MODES = frozenset({"L", "LA", "RGB", "RGBA", "I", "I;16", "F"})

# Pillow warns of large images and of odd tags. Here a file is either read, or fails with a reason.
warnings.filterwarnings("ignore", module=r"PIL\.")
logging.getLogger("PIL").addHandler(logging.NullHandler())
# Photoshop's history of a picture can pass the megabyte that Pillow allows to one note.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY


@dataclass(frozen=True)
class Picture:
    """Upright pixels, and the upright size in the file, which may be larger than they are."""

    pixels: NDArray[Any]
    width: int
    height: int
    #: Its number among the file's pictures, from 0.
    index: int = 0
    #: What the user should know of the file. Its first picture carries these.
    notes: tuple[str, ...] = ()


def is_litter(name: str) -> bool:
    """Whether a file or folder was left by an operating system, not by the lab."""
    litter = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"}
    return name.startswith((".", "~$")) or name.lower() in litter


def read_pictures(
    path: Path, least_pixels: int | None = None, index: int | None = None
) -> Iterator[Picture]:
    """Each picture of a file that is in focus, or only number `index` if there is such a one.

    A JPEG is decoded at 1/2, 1/4 or 1/8 size where that leaves `least_pixels`.
    """
    with _open_pictures(path, least_pixels) as pictures:
        if not pictures:
            raise ValueError("it holds no picture")
        if any(each.levels[0].width * each.levels[0].height > MAX_PIXELS for each in pictures):
            raise _refuse_size(path)
        notes: tuple[str, ...] = ()
        if index is None:
            numbers = find_in_focus(pictures, lambda each: each.levels[0].read())
            if blurred := len(pictures) - len(numbers):
                notes = (f"A focus stack: {blurred} of {len(pictures)} planes are too blurred.",)
        else:
            numbers = [index] if index < len(pictures) else []
        for number in numbers:
            plane = pictures[number].levels[0]
            pixels, sides = plane.read(), (plane.width, plane.height)
            width, height = sides[::-1] if plane.orientation in TURNED else sides
            yield Picture(pixels, width, height, number, notes)
            notes = ()


def read_picture(path: Path, least_pixels: int | None = None) -> Picture:
    """The first picture of a file that is in focus."""
    return next(read_pictures(path, least_pixels))


def choose_reduction(width: int, height: int, least_pixels: int | None) -> int:
    """The most of 8, 4, 2 and 1 that the sides can be divided by, leaving `least_pixels`."""
    share = math.sqrt((least_pixels or width * height) / (width * height))
    spare = min(side // math.ceil(side * share) for side in (width, height))
    return next((factor for factor in (8, 4, 2) if factor <= spare), 1)


def count_pixels(path: Path, index: int = 0) -> int:
    """The number of pixels in one of a file's pictures, from the headers."""
    with _open_pictures(path) as pictures:
        plane = pictures[min(index, len(pictures) - 1)].levels[0]
        return plane.width * plane.height


def identify_container(path: Path) -> Literal["tiff", "czi", "heif"] | None:
    """A file's format by its first bytes, which outrank its suffix. None is left to Pillow."""
    with path.open("rb") as file:
        start = file.read(12)
    if start.startswith((b"II", b"MM")):
        return "tiff"
    return "czi" if start.startswith(b"ZISRAWFILE") else "heif" if start[4:8] == b"ftyp" else None


@contextmanager
def _open_pictures(
    path: Path, least_pixels: int | None = None
) -> Iterator[Sequence[Pyramid[Plane]]]:
    with explain_errors(path):
        container = identify_container(path)
        if container == "tiff":
            with open_tiff_file(path) as tiff:
                tiff.check_whole()
                yield tiff.pictures
        elif container == "czi":
            with open_czi_file(path) as czi:
                yield czi.pictures
        elif container == "heif":
            import pillow_heif

            heif = pillow_heif.open_heif(path, convert_hdr_to_8bit=False)
            yield [Pyramid([_HeifPlane(image, *image.size)]) for image in heif]
        else:
            with _open_with_pillow(path) as image:
                # A JPEG's further frames are its previews.
                frames = getattr(image, "n_frames", 1) if image.format in ("PNG", "WEBP") else 1
                planes = (_Frame(path, image, n, *image.size, least_pixels) for n in range(frames))
                yield [Pyramid([plane]) for plane in planes]


def _open_with_pillow(path: Path) -> ImageFile.ImageFile:
    try:
        return Image.open(path, formats=_PILLOW_FORMATS)
    except UnidentifiedImageError as error:
        raise UnreadableError(
            f"{path.name} is empty, damaged or not a JPEG, PNG, TIFF, BMP, WebP, JPEG 2000, HEIC "
            "or CZI image. Export it again."
        ) from error
    except Image.DecompressionBombError as error:
        raise _refuse_size(path) from error


def _refuse_size(path: Path) -> UnreadableError:
    return UnreadableError(
        f"{path.name} has over {MAX_PIXELS // 10**6} megapixels. "
        "Export it in smaller fields, or as a tiled TIFF."
    )


@dataclass(frozen=True)
class _HeifPlane:
    image: Any
    width: int
    height: int
    #: libheif turns it upright, and its EXIF only repeats that turn.
    orientation: int = 1

    def read(self) -> NDArray[Any]:
        return np.array(self.image)


@dataclass(frozen=True)
class _Frame:
    """A picture in a file that Pillow has opened."""

    path: Path
    image: ImageFile.ImageFile
    number: int
    width: int
    height: int
    least_pixels: int | None

    @property
    def orientation(self) -> Any:
        return self.image.getexif().get(_ORIENTATION, 1)

    def read(self) -> NDArray[Any]:
        image = self.image
        if self.number:
            image.seek(self.number)
        if (factor := choose_reduction(self.width, self.height, self.least_pixels)) > 1:
            image.draft(None, (self.width // factor, self.height // factor))
        return turn_upright(self._decode(), self.orientation)

    def _decode(self) -> NDArray[Any]:
        image = self.image
        is_plain, is_whole = image.mode in _PLAIN_MODES, image.width == self.width
        # Pillow keeps only the high byte of colour, which is 4 bits of a 12-bit camera's signal.
        if image.format == "PNG" and ";16" in str(image.tile[0].args) and image.mode != "I;16":
            import imagecodecs

            return imagecodecs.png_decode(self.path.read_bytes())
        if image.format == "JPEG2000" and is_plain:
            import imagecodecs

            return imagecodecs.jpeg2k_decode(self.path.read_bytes(), numthreads=1)
        # The same pixels, in a fifth less time, and with no copies made under the GIL. A file
        # that is cut short is left to Pillow, which refuses it.
        is_plain_jpeg = image.format == "JPEG" and is_plain and is_whole
        if is_plain_jpeg and (content := self.path.read_bytes()).endswith(b"\xff\xd9"):
            import imagecodecs

            return imagecodecs.jpeg8_decode(content)
        if is_plain:
            return np.asarray(image)
        return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
