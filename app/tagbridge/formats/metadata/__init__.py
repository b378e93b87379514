"""The keywords and fields that photo tools keep in image files and in XMP sidecars."""

from tagbridge.formats.metadata.embedded import Embedded, combine, read_embedded

__all__ = ["Embedded", "combine", "read_embedded"]
