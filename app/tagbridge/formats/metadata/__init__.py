"""The keywords and fields that photo tools keep in image files and in XMP sidecars."""

from tagbridge.formats.metadata.blocks import read_packets
from tagbridge.formats.metadata.embedded import Embedded, combine, read_embedded
from tagbridge.formats.metadata.twins import drop_twins

__all__ = ["Embedded", "combine", "drop_twins", "read_embedded", "read_packets"]
