"""Recognises image files by their content, and decodes them to upright sRGB pixels."""

from tagbridge.formats.images.decoding import (
    Decoded,
    decode,
    decode_cost,
    encode_preview,
    encode_thumbnail,
)

__all__ = ["Decoded", "decode", "decode_cost", "encode_preview", "encode_thumbnail"]
