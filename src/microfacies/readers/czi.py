"""Zeiss CZI files, through Zeiss's own library."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.readers.contents import Pyramid, Region, Scanned, group_channels

_DTYPES = {"Gray8": "u1", "Bgr24": "u1", "Gray16": "u2", "Bgr48": "u2"}


@dataclass(frozen=True)
class CziPlane:
    """A scene's tiles, put together, for one colour channel or for three grey ones."""

    reader: Any
    #: Each channel's place along the file's dimensions.
    places: tuple[Mapping[str, int], ...]
    #: In the pixels of the stage.
    box: Region
    scene: int | None
    shrink: int = 1
    is_tiled: bool = True
    orientation: int = 1

    @property
    def width(self) -> int:
        return self.box[2] // self.shrink

    @property
    def height(self) -> int:
        return self.box[3] // self.shrink

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(_DTYPES.get(self.reader.pixel_types[self.places[0]["C"]], "f4"))

    @property
    def is_colour(self) -> bool:
        return len(self.places) > 1 or "Bgr" in self.reader.pixel_types[self.places[0]["C"]]

    def read(self) -> NDArray[Any]:
        pixels = self._compose((0, 0, self.width, self.height))
        return pixels if self.is_colour else pixels[..., 0]

    def read_region(self, region: Region, band: int = 0) -> Scanned | None:
        pixels = self._compose(region)
        # What was not scanned comes as black. A lone black pixel is rock.
        black = np.asarray(~pixels.any(axis=2), np.uint8)
        scanned = cv2.morphologyEx(black, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)) == 0
        return (pixels, scanned) if scanned.any() else None

    def _compose(self, region: Region) -> NDArray[Any]:
        x, y, width, height = (self.shrink * value for value in region)
        box = self.box[0] + x, self.box[1] + y, width, height
        layers = [self.reader.read(box, at, self.scene, 1 / self.shrink) for at in self.places]
        return np.dstack([layer[..., ::-1] for layer in layers])


class Czi:
    """An open CZI, with a picture for each scene, focal plane and light."""

    def __init__(self, reader: Any) -> None:
        self._reader = reader
        scenes = reader.scenes_bounding_rectangle_no_pyramid
        scenes = scenes or {None: reader.total_bounding_rectangle_no_pyramid}
        self.pictures = [each for scene, box in scenes.items() for each in self._list(scene, box)]
        blocks: list[tuple[int, int]] = []

        def note(_: int, block: Any) -> bool:
            blocks.append((block.logicalRect.w, block.physicalSize.w))
            return True

        reader.enumerate_subblocks(note)
        widest = max((stored for _, stored in blocks), default=0)
        #: Whether a scene is stitched from several of the camera's fields.
        self.is_mosaic = any(box.w > 1.5 * widest for box in scenes.values())
        self._coarsest = max((shown // max(1, stored) for shown, stored in blocks), default=1)

    def list_whole_slide(self) -> list[Pyramid[CziPlane]]:
        """The pictures with all scenes in their places on the stage, and with their pyramid."""
        slide = self._list(None, self._reader.total_bounding_rectangle_no_pyramid)
        shrinks = [2**power for power in range(self._coarsest.bit_length())]
        return [
            replace(each, levels=[replace(each.levels[0], shrink=shrink) for shrink in shrinks])
            for each in slide
        ]

    def read_steps(self) -> list[float]:
        """The width and height of a pixel in metres, as far as they are stated."""
        from xml.etree import ElementTree

        root = ElementTree.fromstring(self._reader.raw_metadata or "<none/>")
        stated = (root.findtext(f"Metadata/Scaling/Items/Distance[@Id='{a}']/Value") for a in "XY")
        return [float(value or "nan") for value in stated]

    def _list(self, scene: int | None, box: Any) -> list[Pyramid[CziPlane]]:
        bounds = self._reader.total_bounding_box_no_pyramid
        steps = {name: range(*span) for name, span in bounds.items() if name not in "XYC"}
        types = self._reader.pixel_types
        greys = [channel for channel, name in types.items() if "Bgr" not in name]
        groups = [[channel] for channel in types if channel not in greys]
        groups += [[greys[at] for at in group] for group in group_channels(len(greys))]
        pictures = []
        for place, group in product(product(*steps.values()), groups):
            at = dict(zip(steps, place, strict=True))
            plane = CziPlane(self._reader, tuple(at | {"C": c} for c in group), box, scene)
            pictures.append(Pyramid([plane], (scene, group[0], *(at | {"Z": 0}).values())))
        return pictures


@contextmanager
def open_czi_file(path: Path) -> Iterator[Czi]:
    from pylibCZIrw import czi

    with czi.open_czi(str(path)) as reader:
        yield Czi(reader)
