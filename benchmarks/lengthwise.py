"""Do lengthwise views help `texture` on synthetic plugs?

Each plug gives 8 slices across it, and 8 lengthwise sections from two slabs of 64 slices. Both are
brought to one scale and scored as sets of fields, over three deals of the folds.

    python benchmarks/lengthwise.py
"""

import cv2
import numpy as np

import microfacies
from microfacies.catalog.specimen import Source
from microfacies.runtime.executor import Executor, count_cores
from microfacies.synthetic.plugs import LITHOLOGIES, draw_plug
from microfacies.views.plugs.slices import apply_window, open_plug
from microfacies.views.view import Recipe

SCALE_UM = 45
SLAB = 64


def views(label, seed, vertical):
    made, recipe = draw_plug(label, seed, (160, 320, 320), vertical), Recipe("ct", slices=8)
    with open_plug(Source("plug", made.volume), recipe) as found:
        across, lengthwise = [view.pixels for view in found.cut_views()], []
        for start in (found.rock.first, found.rock.last + 1 - SLAB):
            boxes = [(z, *found.rock.locate_box(z)) for z in range(start, start + SLAB)]
            slab = np.stack([made.volume[z, y : y + h, x : x + w] for z, x, y, w, h in boxes])
            slab = apply_window(slab, found.rock.window)
            for axis in (1, 2):
                lengthwise += [slab.take(slab.shape[axis] * at // 4, axis) for at in (1, 3)]
    zoom = made.voxel_um / SCALE_UM
    return [
        cv2.resize(view.clip(0, 1), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        for view in across + lengthwise
    ]


def main():
    labels = LITHOLOGIES * 24
    for vertical in (True, False):
        orders = [(label, 700 + at, vertical) for at, label in enumerate(labels)]
        plugs = list(Executor(count_cores()).map(lambda order: views(*order), orders))
        for name, count in (("across only", 8), ("with lengthwise views", 16)):
            data = {f"plug {at}": each[:count] for at, each in enumerate(plugs)}
            runs = [
                microfacies.evaluate(data, labels=labels, pixel_size_um=SCALE_UM, seed=s)
                for s in range(3)
            ]
            accuracy = np.mean([run.metrics.accuracy["texture", "specimens"] for run in runs])
            print(
                f"{'vertical plugs' if vertical else 'any dip'}, {name}: {accuracy:.1%} per plug",
                flush=True,
            )


if __name__ == "__main__":
    main()
