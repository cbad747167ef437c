"""A pydicom plugin that decodes with imagecodecs. Importing this module registers it."""

from typing import Any

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels.decoders.base import get_decoder

_DECODERS: dict[str, Any] = {
    uid.JPEGExtended12Bit: imagecodecs.jpeg8_decode,
    uid.JPEGLossless: imagecodecs.jpeg8_decode,
    uid.JPEGLosslessSV1: imagecodecs.jpeg8_decode,
    uid.JPEGLSLossless: imagecodecs.jpegls_decode,
    uid.JPEGLSNearLossless: imagecodecs.jpegls_decode,
}
_END_OF_IMAGE = b"\xff\xd9"


def is_available(syntax: str) -> bool:
    """Whether the plugin decodes the transfer syntax `syntax`."""
    return syntax in _DECODERS


def decode_frame(stream: bytes, runner: Any) -> bytes:
    """The pixels of one compressed frame, which pydicom's `runner` describes."""
    if _END_OF_IMAGE not in stream[-16:]:  # libjpeg would make up the rest.
        raise ValueError("the frame is cut short")
    pixels = _DECODERS[runner.transfer_syntax](stream)
    if pixels.shape[:2] != (runner.rows, runner.columns):
        raise ValueError("the frame is not of the size that its header states")
    runner.set_option("planar_configuration", 0)
    return bytes(np.asarray(pixels, f"<u{runner.bits_allocated // 8}").data)


for _syntax in _DECODERS:
    get_decoder(_syntax).add_plugin("microfacies", (__name__, "decode_frame"))
