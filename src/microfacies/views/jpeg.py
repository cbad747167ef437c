"""A picture as the bytes of a JPEG file."""

import cv2

from microfacies.views.view import Pixels


def encode_jpeg(pixels: Pixels, quality: int = 80) -> bytes:
    """Encode grey or RGB `pixels`."""
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    settings = [cv2.IMWRITE_JPEG_QUALITY, quality]
    if quality > 90:  # A picture to zoom into keeps the colour of each pixel.
        settings += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", stored, settings)[1].tobytes()
