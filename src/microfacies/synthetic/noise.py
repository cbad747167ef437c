"""What both kinds of rock are drawn with: random fields of a chosen grain, blur and pasting."""

import cv2
import numpy as np

from microfacies.arrays import Floats


def mottle(rng: np.random.Generator, shape: tuple[int, ...], scale: float) -> Floats:
    """Smooth 2D noise of about unit variance, in patches about `scale` pixels across."""
    rows, columns = shape
    if scale <= 1:
        return rng.standard_normal(shape, np.float32)
    coarse = rng.standard_normal((int(rows / scale) + 3, int(columns / scale) + 3), np.float32)
    fine = cv2.resize(coarse, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    return np.asarray(1.15 * fine[:rows, :columns], np.float32)


def blur_floats(image: Floats, sigma: float) -> Floats:
    """A 2D Gaussian blur."""
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.float32)


def mottle_3d(rng: np.random.Generator, shape: tuple[int, ...], scale: float) -> Floats:
    """Smooth 3D noise of about unit variance, in patches about `scale` voxels across."""
    depth, rows, columns = shape
    scale = max(scale, 1.01)
    planes = [mottle(rng, (rows, columns), scale) for _ in range(int(depth / scale) + 5)]
    volume = np.empty(shape, np.float32)
    for z, plane in enumerate(volume):
        first, t = divmod(z / scale + 0.5, 1)
        # OpenCV's own cubic, so that the noise looks the same along all three axes.
        far, near = -0.75 * t * (1 - t), 1.25 * t**3 - 2.25 * t**2 + 1
        weights = 1.07 * np.array([far * (1 - t), near, 1 - near - far, far * t])
        a, b, c, d = planes[int(first) : int(first) + 4]
        cv2.add(
            cv2.addWeighted(a, weights[0], b, weights[1], 0),
            cv2.addWeighted(c, weights[2], d, weights[3], 0),
            dst=plane,
        )
    return volume


def find_overlap(
    whole: tuple[int, ...], piece: tuple[int, ...], corner: list[int]
) -> list[tuple[slice, ...]]:
    """Where arrays of two shapes meet, as an index into each, with `piece` laid at `corner`."""
    sides = list(zip(whole, piece, corner, strict=True))
    return [
        tuple(slice(max(at, 0), max(at + length, 0)) for _, length, at in sides),
        tuple(slice(max(-at, 0), max(room - at, 0)) for room, _, at in sides),
    ]
