"""Zeiss CZI files, through Zeiss's own library."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
from numpy.typing import NDArray

from microfacies.readers.contents import Box, Pyramid, Scanned, group_channels

_DTYPES = {"Gray8": "u1", "Bgr24": "u1", "Gray16": "u2", "Bgr48": "u2"}


class CziPlane:
    """A scene's tiles, put together, for one colour channel or for three grey ones."""

    is_tiled, orientation = True, 1

    def __init__(
        self, reader: Any, places: list[dict[str, int]], scene: int | None, box: Box, shrink: int
    ) -> None:
        """`places` are the channels', along the file's dimensions. `box` is on the stage."""
        self._reader, self._places, self._scene = reader, places, scene
        self._corner, self._shrink = box[:2], shrink
        self.width, self.height = box[2] // shrink, box[3] // shrink
        stored = reader.pixel_types[places[0]["C"]]
        self.dtype = np.dtype(_DTYPES.get(stored, "f4"))
        self.is_colour = len(places) > 1 or "Bgr" in stored

    def read(self) -> NDArray[Any]:
        pixels = self._compose((0, 0, self.width, self.height))
        return pixels if self.is_colour else pixels[..., 0]

    def read_region(self, region: Box, band: int = 0) -> Scanned | None:
        pixels = self._compose(region)
        # What was not scanned comes as black. A lone black pixel is rock.
        black = np.asarray(~pixels.any(axis=2), np.uint8)
        scanned = cv2.morphologyEx(black, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)) == 0
        return (pixels, scanned) if scanned.any() else None

    def _compose(self, region: Box) -> NDArray[Any]:
        x, y, width, height = (self._shrink * value for value in region)
        box = self._corner[0] + x, self._corner[1] + y, width, height
        layers = [self._reader.read(box, at, self._scene, 1 / self._shrink) for at in self._places]
        return np.dstack([layer[..., ::-1] for layer in layers])


class Czi:
    """An open CZI, with a picture for each scene, focal plane and light."""

    def __init__(self, reader: Any) -> None:
        self._reader = reader
        scenes = reader.scenes_bounding_rectangle_no_pyramid
        scenes = scenes or {None: reader.total_bounding_rectangle_no_pyramid}
        self.pictures = [each for scene, box in scenes.items() for each in self._list(scene, box)]
        blocks: list[tuple[int, int]] = []

        def note_block(_: int, block: Any) -> bool:
            blocks.append((block.logicalRect.w, block.physicalSize.w))
            return True

        reader.enumerate_subblocks(note_block)
        widest = max((stored for _, stored in blocks), default=0)
        #: Whether a scene is stitched from several of the camera's fields.
        self.is_mosaic = any(box.w > 1.5 * widest for box in scenes.values())
        self._coarsest = max((shown // max(1, stored) for shown, stored in blocks), default=1)

    def list_whole_slide(self) -> list[Pyramid[CziPlane]]:
        """The pictures with all scenes in their places on the stage, and with their pyramid."""
        stage = self._reader.total_bounding_rectangle_no_pyramid
        return self._list(None, stage, self._coarsest.bit_length())

    def read_steps(self) -> list[float]:
        """The width and height of a pixel in metres, as far as they are stated."""
        root = ElementTree.fromstring(self._reader.raw_metadata or "<none/>")
        stated = (root.findtext(f"Metadata/Scaling/Items/Distance[@Id='{a}']/Value") for a in "XY")
        return [float(value or "nan") for value in stated]

    def _list(self, scene: int | None, box: Any, levels: int = 1) -> list[Pyramid[CziPlane]]:
        """The pictures in `box`, each at `levels` resolutions that halve in turn."""
        bounds = self._reader.total_bounding_box_no_pyramid
        steps = {name: range(*span) for name, span in bounds.items() if name not in "XYC"}
        types = self._reader.pixel_types
        greys = [channel for channel, name in types.items() if "Bgr" not in name]
        groups = [[channel] for channel in types if channel not in greys]
        groups += [[greys[at] for at in group] for group in group_channels(len(greys))]
        pictures = []
        for place, group in product(product(*steps.values()), groups):
            at = dict(zip(steps, place, strict=True))
            places = [at | {"C": channel} for channel in group]
            planes = [CziPlane(self._reader, places, scene, box, 2**n) for n in range(levels)]
            pictures.append(Pyramid(planes, (scene, group[0], *(at | {"Z": 0}).values())))
        return pictures


@contextmanager
def open_czi_file(path: Path) -> Iterator[Czi]:
    from pylibCZIrw import czi

    with czi.open_czi(str(path)) as reader:
        yield Czi(reader)
