"""Write synthetic specimens as a lab would keep them: a folder for each class."""

from dataclasses import dataclass
from pathlib import Path

import tifffile
from PIL import Image

from microfacies.readers.synthetic_mark import MARK
from microfacies.runtime.writing import write_atomically
from microfacies.synthetic.plugs import draw_plug
from microfacies.synthetic.sections import draw_section


@dataclass(frozen=True)
class Order:
    """One specimen to make."""

    #: Without an extension.
    path: Path
    label: str
    seed: int
    #: Whether its files say that they are synthetic, so that their model accepts no other rock.
    marked: bool = False


def write_section(order: Order) -> Path:
    """Draw a thin section, and write it as a folder of three fields."""
    for number, field in enumerate(draw_section(order.label, order.seed), start=1):
        with write_atomically(order.path / f"field-{number}.jpg") as partial:
            Image.fromarray(field).save(partial, "JPEG", quality=90, comment=MARK * order.marked)
    return order.path


def write_plug(order: Order, shape: tuple[int, int, int]) -> Path:
    """Draw a plug, and write it as an ImageJ stack that states its voxel size."""
    made, path = draw_plug(order.label, order.seed, shape), order.path.with_suffix(".tif")
    with write_atomically(path) as partial:
        tifffile.imwrite(
            partial,
            made.volume,
            imagej=True,
            software=MARK if order.marked else None,
            resolution=(1 / made.voxel_um, 1 / made.voxel_um),
            metadata={"axes": "ZYX", "unit": "um", "spacing": made.voxel_um},
        )
    return path
