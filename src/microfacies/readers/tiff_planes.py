"""Turn what TIFF pages store into grey or RGB pixels."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.errors import UnreadableError
from microfacies.readers.contents import Box, Scanned
from microfacies.readers.pixels import turn_upright
from microfacies.readers.segments import Segments

WHITE_IS_ZERO, GREY, RGB, PALETTE, CMYK, YCBCR, LAB = 0, 1, 2, 3, 5, 6, 8
_LEAST_SAMPLES = {WHITE_IS_ZERO: 1, GREY: 1, PALETTE: 1, RGB: 3, YCBCR: 3, LAB: 3, CMYK: 4}
_PREMULTIPLIED, _ALPHA = 1, 2
_JPEG, _APERIO_YCBCR = (6, 7, 33007, 34892), 33003
_JPEG_2000 = (_APERIO_YCBCR, 33004, 33005, 34712)
#: Colour with transparency has four, and a few cameras add some.
_MOST_SAMPLES = 16
#: Of one strip or tile of a TIFF, once it is decoded.
_MOST_SEGMENT_BYTES = 2 << 30
_UNCOMPRESSED = 1


@dataclass(frozen=True)
class TiffPlane:
    """A picture at one resolution: a page, or a page for each of red, green and blue."""

    #: They may be tifffile's frames, which have not read their own tags.
    frames: tuple[Any, ...]
    #: Gives a page's tiles or strips. The layers of a volumetric page share them.
    open_segments: Callable[[Any], Segments]
    #: Which layer of a volumetric page it is.
    layer: int = 0
    #: Where its samples start, in a page that holds several lights.
    first_sample: int = 0

    @cached_property
    def pages(self) -> list[Any]:
        return [frame.aspage() for frame in self.frames]

    @property
    def width(self) -> int:
        return int(self.frames[0].keyframe.imagewidth)

    @property
    def height(self) -> int:
        return int(self.frames[0].keyframe.imagelength)

    @property
    def is_tiled(self) -> bool:
        return bool(self.pages[0].is_tiled)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self._has_palette else self.pages[0].dtype)

    @property
    def is_colour(self) -> bool:
        return self._has_palette or len(self.pages) * self.pages[0].samplesperpixel > 2

    @property
    def _has_palette(self) -> bool:
        """The palettes of red, green and blue pages only tint them."""
        return len(self.pages) == 1 and self.pages[0].photometric == PALETTE

    @property
    def orientation(self) -> int:
        return int(self.pages[0].tags.valueof("Orientation", 1))

    def read(self, false_colour: bool = True) -> NDArray[Any]:
        """The upright pixels. Without `false_colour`, a coloured palette is not applied."""
        self._check()
        page = self.pages[0]
        if page.imagedepth > 1:
            samples = self._gather((0, 0, self.width, self.height), self.height)[0]
        else:
            layers = [_decode(each) for each in self.pages]
            samples = np.dstack(layers) if layers[1:] else layers[0]
        if false_colour or not self._has_palette or not np.ptp(page.colormap, axis=0).any():
            samples = self._interpret(samples)
        return turn_upright(samples[..., 0] if samples.shape[2] == 1 else samples, self.orientation)

    def read_region(self, region: Box, band: int = 0) -> Scanned | None:
        """The region, or None if none was scanned. `band` rows are about to be read in parts."""
        samples, scanned = self._gather(region, band)
        return (self._interpret(samples), scanned) if scanned.any() else None

    def _check(self) -> None:
        page = self.pages[0]
        if page.samplesperpixel < _LEAST_SAMPLES.get(page.photometric, np.inf):
            raise UnreadableError(
                f"{page.parent.filename} holds colours of the type "
                f"{getattr(page.photometric, 'name', page.photometric)}, which is not read. "
                "Export it as grey or RGB."
            )
        if page.compression != _UNCOMPRESSED:
            # tifffile hides a failure to import it, and then calls the compression unsupported.
            import imagecodecs  # noqa: F401
        for each in self.pages:
            check_page(each)

    @cached_property
    def _segments(self) -> list[Segments]:
        self._check()
        return [self.open_segments(page) for page in self.pages]

    def _gather(self, region: Box, band: int) -> Scanned:
        channels = len(self._segments) * self._segments[0].channels
        samples = np.zeros((region[3], region[2], channels), self.pages[0].dtype)
        scanned = np.zeros(samples.shape[:2], bool)
        for channel, segments in enumerate(self._segments):
            segments.keep_rows(band)
            segments.paste(region, self.layer, samples[..., channel:], scanned)
        return samples, scanned

    def _interpret(self, samples: NDArray[Any]) -> NDArray[Any]:
        """Grey or RGB, then transparency if an extra sample is declared to be that."""
        page = self.pages[0]
        extras = list(page.extrasamples)
        alpha = next((at for at, use in enumerate(extras) if use in (_PREMULTIPLIED, _ALPHA)), None)
        if page.dtype.kind == "u" and isinstance(page.bitspersample, int):
            full = 2**page.bitspersample - 1
        else:
            full = np.iinfo(page.dtype).max if page.dtype.kind in "iu" else 1
        if alpha is None or len(extras) >= samples.shape[2]:
            return self._to_colour(samples[..., self.first_sample :], full)
        at = samples.shape[2] - len(extras) + alpha
        colour, opacity = self._to_colour(samples[..., :at], full), samples[..., at]
        if extras[alpha] == _PREMULTIPLIED:
            gain = np.float32(full) / np.where(opacity > 0, opacity, full)[..., None]
            colour = (colour * gain).clip(0, full).astype(colour.dtype)
        return np.dstack([colour, (opacity > 0).astype(colour.dtype)])

    def _to_colour(self, samples: NDArray[Any], full: int) -> NDArray[Any]:
        page, dtype = self.pages[0], samples.dtype
        if self._has_palette:
            # The standard asks for 16 bits, and some writers give 8.
            palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            return np.asarray(palette.astype(np.uint8).take(samples[..., 0], axis=0))
        if page.photometric == CMYK:
            paper = full - samples.astype(np.float32)
            colour = paper[..., :3] * paper[..., 3:4] / full
            return np.asarray(colour if dtype.kind == "f" else colour.round(), dtype)
        samples = samples[..., : 3 if samples.shape[2] > 2 else 1]
        # A missing tag reads as MinIsWhite too.
        if page.photometric == WHITE_IS_ZERO and "PhotometricInterpretation" in page.tags:
            samples = ~samples if dtype.kind in "bi" else full - samples
        elif page.photometric == LAB:
            lab = samples.view(f"i{dtype.itemsize}") * np.float32(256 / (full + 1))
            lab[..., 0] = samples[..., 0] * (100 / full)
            rgb = cv2.cvtColor(lab.astype(np.float32), cv2.COLOR_Lab2RGB)
            samples = (rgb * full).round().astype(dtype)
        elif self._decodes_to_ycbcr:
            samples = cv2.cvtColor(samples[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
        return samples * np.uint8(255 // full) if dtype.kind == "u" and full < 255 else samples

    @cached_property
    def _decodes_to_ycbcr(self) -> bool:
        """Some decoders turn YCbCr to RGB themselves. Aperio declares its YCbCr to be RGB."""
        page = self.pages[0]
        if page.samplesperpixel < 3 or _needs_libtiff(page):
            return False
        if page.photometric != YCBCR and page.compression != _APERIO_YCBCR:
            return False
        if page.compression not in _JPEG_2000 or page.planarconfig != 1:
            return page.compression not in _JPEG or page.planarconfig != 1
        page.parent.filehandle.seek(next(filter(None, page.dataoffsets), 0))
        head = page.parent.filehandle.read(512)
        # OpenJPEG converts what a JP2 box calls sYCC, and what has its colour subsampled.
        colour_step = head[head.find(b"\xff\x4f\xff\x51") + 46]
        return colour_step == 1 and b"colr\1\0\0\0\0\0\x12" not in head


def check_page(page: Any) -> None:
    """Raise ValueError where a TIFF page cannot be what its tags say."""
    size = page.parent.filehandle.size
    if page.dtype is None or not page.size:
        raise ValueError("it declares no pixels of a known type")
    if page.samplesperpixel > _MOST_SAMPLES:
        raise ValueError(f"it declares {page.samplesperpixel:,} values to a pixel")
    # Tiles may be missing from a sparse file, and YCbCr may keep its colour at a lower resolution.
    is_whole = page.compression == _UNCOMPRESSED and not (page.is_tiled or page.is_subsampled)
    bits = page.bitspersample  # It is a tuple where the colours differ in depth.
    needed = page.size * (bits if isinstance(bits, int) else min(bits)) // 8 if is_whole else 0
    if max(needed, *page.databytecounts, 0) > size:
        raise ValueError("it declares more pixels than it holds")
    if page.is_tiled and math.prod(page.chunks) * page.dtype.itemsize > _MOST_SEGMENT_BYTES:
        raise ValueError("it declares tiles too large to read")


def _needs_libtiff(page: Any) -> bool:
    """Whether it is subsampled YCbCr outside JPEG, which tifffile leaves to imagecodecs."""
    is_ycbcr = page.photometric == YCBCR and page.compression not in _JPEG + _JPEG_2000
    return bool(is_ycbcr and page.is_subsampled)


def _decode(page: Any) -> NDArray[Any]:
    """A page's samples, with the channels last."""
    if _needs_libtiff(page):
        import imagecodecs

        page.parent.filehandle.seek(0)
        content = page.parent.filehandle.read()
        return np.asarray(imagecodecs.tiff_decode(content, page.index, asrgb=True))
    planes, _, rows, columns, _ = page.shaped
    stored = page.asarray(maxworkers=1).reshape(planes, rows, columns, -1)
    return np.asarray(np.moveaxis(stored, 0, 2).reshape(rows, columns, -1))
