"""Keep the lamp and the camera out of the answer: level the light, and train on retaken copies."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from microfacies.arrays import Floats
from microfacies.views.jpeg import encode_jpeg
from microfacies.views.view import Pixels

_LUMA = np.array([0.299, 0.587, 0.114])
_LEVELS = np.arange(256, dtype=np.float32)[:, None] / 255
#: The offset keeps sensor noise in black pixels from growing without bound.
_LOG_LEVELS = np.log(_LEVELS + 0.02)
#: The deviation of evenly spread bytes.
_BYTE_DEVIATION = 73.9
_Change = Callable[[NDArray[Any], Generator], NDArray[Any]]


def level_light(pixels: NDArray[np.uint8], mask: NDArray[np.uint8] | None) -> Floats:
    """Make the network's input, (1, 3, rows, columns), without exposure and white balance.

    In log brightness a gain is an offset, which is removed, and a gamma is a factor. Only the
    square root of the contrast is removed, because contrast also tells mud from grains.
    """
    channels = cv2.split(pixels) if pixels.ndim == 3 else (pixels,)
    counts = np.column_stack([cv2.calcHist([c], [0], mask, [256], [0, 256]) for c in channels])
    shares = counts / counts.sum(axis=0)
    centred = _LOG_LEVELS - (shares * _LOG_LEVELS).sum(axis=0)
    contrast = np.sqrt((shares * centred**2).sum(axis=0)).mean()
    # Back from log to a mild power of brightness, scaled to about what ImageNet networks expect.
    tables = (np.exp(0.4 * centred / np.sqrt(0.5 * (contrast + 0.01))) - 1.08) / 0.42
    tables = np.ascontiguousarray(tables.clip(max=12).T, np.float32)
    image = np.empty((1, 3, *pixels.shape[:2]), np.float32)
    for at, plane in enumerate(image[0]):
        cv2.LUT(channels[at % len(channels)], tables[at % len(channels)], dst=plane)
    return image


def relight(pixels: NDArray[Any], rng: Generator) -> NDArray[Any]:
    """Change the lamp at random: gamma 0.7 to 1.4, exposure ±20% and each channel ±15%."""
    gamma = np.exp(rng.uniform(np.log(0.7), np.log(1.4)))
    gains = rng.uniform(0.8, 1.2) * rng.uniform(0.85, 1.15, 3)
    table = (255 * _LEVELS**gamma * gains + 0.5).clip(0, 255).astype(np.uint8)
    return cv2.LUT(pixels, table[None] if pixels.ndim == 3 else table[:, 0].copy())


def _shade(pixels: NDArray[Any], rng: Generator) -> NDArray[Any]:
    """Vary the light smoothly over the field, by about a fifth."""
    gains = (128 * np.exp(rng.normal(0, 0.22, (3, 3)))).clip(max=255).astype(np.uint8)
    light = cv2.resize(gains, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    light = cv2.cvtColor(light, cv2.COLOR_GRAY2RGB) if pixels.ndim == 3 else light
    return cv2.multiply(pixels, light, scale=1 / 128)


def _veil(pixels: NDArray[Any], rng: Generator) -> NDArray[Any]:
    """Add stray light, or change the black level."""
    share = rng.uniform(-0.1, 0.3)
    glare = share * float(pixels[::8, ::8].mean()) * rng.uniform(1, 1.8)
    return cv2.addWeighted(pixels, 1 - share, pixels, 0, glare)


def _saturate(pixels: NDArray[Any], rng: Generator) -> NDArray[Any]:
    """Multiply the saturation by 0.6 to 1.65."""
    factor = np.exp(rng.uniform(-0.5, 0.5))
    mixing = factor * np.eye(3) + (1 - factor) * _LUMA
    return cv2.transform(pixels, mixing) if pixels.ndim == 3 else pixels


def _defocus(pixels: NDArray[Any], rng: Generator) -> NDArray[Any]:
    across, down = rng.uniform(0.3, 1.5, 2)
    return cv2.GaussianBlur(pixels, (0, 0), across, sigmaY=down)


def _add_noise(pixels: NDArray[Any], rng: Generator) -> NDArray[Any]:
    """Add noise of deviation 3 to 12. Random bytes are ten times quicker than normal draws."""
    noise = np.frombuffer(rng.bytes(pixels.size), np.uint8).reshape(pixels.shape)
    weight = rng.uniform(3, 12) / _BYTE_DEVIATION
    return cv2.addWeighted(pixels, 1, noise, weight, -127.5 * weight)


def _denoise(pixels: NDArray[Any], rng: Generator) -> NDArray[Any]:
    """Smooth but keep edges, as a phone does."""
    if rng.random() < 0.5:
        return cv2.medianBlur(pixels, 3)
    return cv2.bilateralFilter(pixels, 5, rng.uniform(15, 50), 2)


def _sharpen(pixels: NDArray[Any], rng: Generator) -> NDArray[Any]:
    """Apply an unsharp mask."""
    amount, blurred = rng.uniform(0.6, 2.6), cv2.GaussianBlur(pixels, (0, 0), rng.uniform(1, 3))
    return cv2.addWeighted(pixels, 1 + amount, blurred, -amount, 0)


def _compress(pixels: NDArray[Any], rng: Generator) -> NDArray[Any]:
    """Store as a JPEG of quality 12 to 45."""
    content = np.frombuffer(encode_jpeg(pixels, int(rng.integers(12, 46))), np.uint8)
    stored = np.asarray(cv2.imdecode(content, cv2.IMREAD_UNCHANGED))
    return cv2.cvtColor(stored, cv2.COLOR_BGR2RGB) if pixels.ndim == 3 else stored


#: In the order of the light's path, each with the chance that a copy has it.
_CHANGES: tuple[tuple[_Change, float], ...] = (
    (_shade, 0.4),
    (_veil, 0.4),
    (_saturate, 0.5),
    (_defocus, 0.35),
    (_add_noise, 0.35),
    (_denoise, 0.15),
    (_sharpen, 0.35),
    (_compress, 0.35),
    (relight, 1),
)


def retake(pixels: Pixels, rng: Generator) -> Pixels:
    """Give the picture under another lamp, and through a camera with a random choice of faults."""
    for change, chance in _CHANGES:
        if rng.random() < chance:
            pixels = change(pixels, rng)
    return pixels
